import csv
import io
import re
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import httpx2
import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE, on_screen, visit
from tests.support.history import store
from tests.support.servers import PASSWORD, wait_for
from tests.support.site import river_jpeg

NORTH, ZONE = "/sites/test/north", ZoneInfo("Asia/Kolkata")
START = datetime(2025, 3, 1, tzinfo=ZONE).timestamp()


def test_each_gap_is_named_and_a_new_model_is_marked(site):
    hours = {
        5: "dark",
        6: "dark",
        7: 0.1,
        8: "unfamiliar",
        9: 0.1,
        10: "unreachable",
        11: 0.1,
        15: 0.1,
        16: 0.1,
        17: 0.1,
    }
    readings = [
        (START + 3600 * hour + 900 * n, own, {"model": "new"} if hour > 15 else {})
        for hour, own in hours.items()
        for n in range(4)
    ]
    client = store(site.configure({"timezone": ZONE.key, "active_hours": "05:00-18:00"}), readings)
    chart = client.get(f"{NORTH}/chart.json?from=2025-03-01&to=2025-03-01").json
    gaps = [(round((start - START) / 3600), round((end - START) / 3600), name) for start, end, name in chart["gaps"]]
    assert gaps[:5] == [
        (0, 5, "resting hours"),
        (5, 7, "night"),
        (8, 9, "unfamiliar"),
        (10, 11, "fault"),
        (12, 15, "no readings"),
    ]
    assert gaps[-1] == (18, 24, "resting hours")
    assert chart["changes"] == [[START + 16 * 3600, "new model"]]


def test_all_days_and_events_can_be_reached_and_the_years_days_are_the_cameras_own(site):
    times = [START + 86400 * day + minute * 60 for day in range(40) for minute in (-20, -10, 10, 20)]
    readings = [(at, 0.9 if n % 4 < 2 else 0.1) for n, at in enumerate(times)]
    client = store(site.configure({"timezone": ZONE.key, "full_at": 0.5}), readings)
    _, least, _, most = client.get(f"{NORTH}/chart.json?from=2025-01-01&to=2025-12-31").json["columns"]
    assert (least[0], most[0], least[-1], most[-1]) == (90, 90, 10, 10)

    def follow(link, wanted):
        path, found = NORTH, []
        while path:
            page = client.get(path).text
            found += re.findall(wanted, page)
            path = next(iter(re.findall(rf'href="([^"#]*)#\w+">{link}', page)), "").replace("&amp;", "&")
        return found

    assert len(set(follow("Older days", r"<td>\w{3} (\d\d \w{3} 2025)"))) == 41
    assert len(follow("Older events", r'<td><span class="alarm full">')) == 40
    assert client.get(f"{NORTH}?from=soon").status_code == 400


def test_the_verdict_is_in_plain_words_and_the_csv_suits_excel(site):
    now = time.time()
    readings = [(now - 1200, 0.46, {"unrecognised": 0.02}), (now - 300, "dark", {"file": "río\rsur.jpg"})]
    client = store(site.configure({"timezone": ZONE.key, "every": "15m"}), readings)
    words = " ".join(re.sub("<.*?>", "", client.get(NORTH).text).split())
    assert f"Night. Last reading: 46% at {datetime.fromtimestamp(now - 1200, ZONE):%H:%M}" in words
    data = client.get(f"{NORTH}/readings.csv").data
    assert data.startswith(b"\xef\xbb\xbf")
    assert b"\r" not in data
    last = list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"))))[-1]
    assert (last["file"], last["local_time"]) == ("río\nsur.jpg", f"{datetime.fromtimestamp(now - 300, ZONE):%F %T}")
    site.configure({"timezone": ZONE.key, "every": "5m", "full_at": 0.4})
    assert "has changed every of north, which needs a restart" in client.get(NORTH).text


def test_a_tap_on_the_chart_shows_that_picture_and_sets_full_at(browser, site):
    site.upload_lately(1, 10, 19)
    url = site.dashboard("run")
    wait_for(lambda: len(site.readings()) == 3)
    coverages = [reading["coverage"] for reading in site.readings()]
    with visit(browser, f"{url}{NORTH}", PHONE, has_touch=True) as page:
        page.click("text=Hour")
        expect(page.locator("#now")).to_contain_text("Not recognised")
        expect(page.locator("#picture figcaption")).to_contain_text(re.compile(r"Taken \d\d \w{3} 20\d\d \d\d:\d\d"))
        points = page.locator("#chart[data-points]").get_attribute("data-points")
        page.touchscreen.tap(*on_screen(page, ".u-over", (2 / 3, 0.5)))
        expect(page.locator("#viewed-said")).to_contain_text(f"Coverage {coverages[1]:.1%}")
        expect(page.locator("#viewed")).to_have_js_property("naturalWidth", 960)
        page.keyboard.press("ArrowRight")
        expect(page.locator("#viewed-said")).to_contain_text(f"Coverage {coverages[2]:.1%}")
        page.click("#this-is-full")
        expect(page.locator("#viewer-outcome")).to_contain_text("Saved")
        assert site.load().cameras[0].full_at == pytest.approx(coverages[2], abs=1e-4)
        page.keyboard.press("Escape")

        site.upload(f"{int(time.time()) - 60}.jpg", river_jpeg(77))
        expect(page.locator("#chart")).not_to_have_attribute("data-points", points)
        page.click("text=Year")
        page.go_back()
        expect(page.locator("[aria-current]")).to_have_text("Hour")


def test_a_new_password_counts_at_once_and_guessing_is_slowed_for_strangers_only(site):
    (secret := site.folder / "secret").write_text(PASSWORD)
    url = site.configure(dashboard={"listen": 0, "password_file": "secret"}).dashboard()
    with httpx2.Client(auth=("me", "a new password")) as known:
        assert [known.get(url).status_code for _ in range(8)] == [401] * 8
        secret.write_text("a new password")
        assert known.get(url).status_code == 200
        assert httpx2.get(url, auth=("me", PASSWORD)).status_code == 401
        assert 429 in [httpx2.get(url, auth=("me", f"guess {n}")).status_code for n in range(8)]
        assert known.get(url).status_code == 200
