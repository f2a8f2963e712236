import re
import time
from contextlib import closing

import httpx2
import numpy as np
import pytest
from playwright.sync_api import expect

from edge.capture.decode import encode_jpeg
from edge.simulate import river
from tests.support.browser import PHONE, visit
from tests.support.fleet import Fleet, reading, state
from tests.support.servers import wait_for


@pytest.fixture
def fleet(tmp_path, broker):
    broker.start()
    with closing(Fleet(tmp_path, broker.url, f"sqlite:///{tmp_path}/fleet.db")) as fleet:
        yield fleet.start()


def health(site, box):
    record = {"site": site, "box": box, "backlog": 0, "free_disk_mb": 12_000, "device": "cpu", "time_sure": False}
    return f"interceptor/{site}/health", record | {"warnings": [], "version": "7.1", "models": ["dense-abc"]}


def test_a_coordinators_morning(browser, broker, fleet):
    box = broker.subscribe()
    states = [state("Rio-Motagua", "full", alarms=["full"]), state("late", age=7200), state("fine")]
    for message in (
        *states,
        ("interceptor/fresh/status", "online"),
        health("fresh", "a"),
        ("interceptor/x/north/state", "<b>"),
    ):
        box.publish(*message)
    wait_for(lambda: fleet.count("set_aside"))
    with visit(browser, fleet.url, PHONE) as page:
        expect(page.locator("h2")).to_have_text(["Send the boats (1)", "Broken (2)", "The rest (1)"])
        expect(page.locator("#broken a")).to_have_text(["late / north", "fresh"])
        page.click("text=1 malformed message")
        expect(page.locator("td code")).to_have_text("<b>")
        page.click("text=Dismiss")
        expect(page.locator("h2").first).to_be_visible()
        expect(page.locator("#notes")).to_be_empty()
        page.fill("[name=q]", "río motagua")
        page.keyboard.press("Enter")
        expect(page.locator(".cameras a")).to_have_text(["Rio-Motagua / north"])

        page.goto(f"{fleet.url}/?show=broken")
        page.click("text=late / north")
        page.on("dialog", lambda dialog: dialog.accept())
        page.click("text=Retire this camera")
        expect(page.locator("#now")).to_contain_text("is retired")
        page.goto(fleet.url)
        expect(page.locator("nav a")).to_contain_text(["Broken 1", "Retired 1"])
        page.click("text=Boxes")
        expect(page.locator("#boxes td")).to_contain_text(
            ["fresh", "online", "7.1", "dense-abc on cpu", "12.0 GB", "unsure"]
        )
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]

    box.publish(*reading("late", 1, at=time.time() + 1))
    wait_for(lambda: "Retired" not in httpx2.get(fleet.url).text)
    broker.stop()
    wait_for(lambda: "is not collecting" in httpx2.get(fleet.url).text)


@pytest.mark.parametrize("farewell", ["offline", "stopped"])
def test_a_swapped_box_shows_its_own_verdict(broker, fleet, farewell):
    box, now = broker.subscribe(), time.time()

    def send(*messages):
        count = fleet.count()
        for message in (*messages, reading("witness", count + 1)):
            box.publish(*message)
        wait_for(lambda: fleet.rows(f"SELECT 1 FROM readings WHERE site = 'witness' AND seq = {count + 1}"))
        return re.search(r'<p class="verdict">.*?</p>', httpx2.get(f"{fleet.url}/sites/a/north").text, re.DOTALL)[0]

    online = ("interceptor/a/status", "online")
    send(online, health("a", "old"), *(reading("a", n, "old", now - 900 * (4 - n)) for n in (1, 2, 3)), state("a"))
    # The new box measures the same drop folder again, and the old one's last word comes after its first.
    again = [reading("a", n, "new", now - 900 * (4 - n)) for n in (1, 2, 3)]
    assert "send the crew" in send(online, health("a", "new"), *again, state("a", "full"))
    assert "two boxes" in send(reading("a", 4, "old", now))
    assert "send the crew" in send(health("a", "old"), ("interceptor/a/status", farewell))
    assert f"the box is {farewell}" in send(("interceptor/a/status", farewell)), "the new box's own farewell counts"


def test_a_moved_camera_shows_its_picture_and_one_that_left_the_config_is_retired(site, broker, fleet):
    mqtt = {"url": broker.url, "pictures": "readings"}
    site.configure({}, {"name": "south"}, mqtt=mqtt).upload_lately(1)
    site.once()
    site.configure(mqtt=mqtt).upload(
        f"{int(time.time()) - 60}.jpg", encode_jpeg(np.roll(river.draw_river(0.5, 2), 90, 1))
    )
    site.once()
    wait_for(lambda: "The picture that was refused" in httpx2.get(fleet.url).text)
    page = httpx2.get(fleet.url).text
    assert "The camera has moved" in page
    assert "south" not in page
    assert "south" in httpx2.get(f"{fleet.url}/?show=retired").text
