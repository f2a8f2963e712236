import base64
import email
import subprocess
import time
from contextlib import closing
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from aiosmtpd.controller import Controller

from edge.capture.decode import Frame
from edge.reading import format_time
from edge.simulate.webhook import start_webhook
from tests.support.box import EMPTY, FULL, Box
from tests.support.fleet import Fleet, reading, state
from tests.support.servers import LOOPBACK, free_port, wait_for
from tests.support.site import toml, without


@pytest.fixture
def phone():
    def take(message):
        time.sleep(phone.delay)
        phone.messages += [message] * phone.is_up
        return phone.is_up

    phone = SimpleNamespace(messages=[], is_up=True, delay=0)
    phone.url = f"{start_webhook(take)}/s3cr-token"
    return phone


@pytest.fixture
def box(site, clocks):
    box = Box(site, clocks)
    box.send_for = 10
    return box


def add_target(site, **keys):
    site.config.write_text(f"{site.config.read_text()}[[notify]]\n{toml(keys)}")


def test_one_alarm_is_one_message_with_its_figure_time_and_picture(box, phone):
    box.configure(timezone="UTC")
    box.watch([FULL, FULL, EMPTY, EMPTY])  # Before there is a target.
    add_target(box.site, url=phone.url, alarms=["full"], picture=True)
    state = box.watch([FULL, FULL])
    box.watch([FULL])
    [message] = phone.messages
    assert message["title"] == "test / north: the barrier is full"
    assert f"at {state.coverage_at[11:16]}" in message["message"]
    assert f"Coverage {state.coverage:.0%} (full at 50%)" in message["message"]
    picture = Frame.parse(base64.b64decode(message["attachments"][0]["base64"])).pixels()
    assert picture[:5, :5].max() < 20, "the bank does not show"


def test_a_message_waits_through_refusals_and_restarts_and_says_that_it_has_ended(box, phone, caplog):
    add_target(box.site, url=phone.url, alarms=["full"])
    box.send_for, phone.is_up = 0.5, False
    box.watch([FULL, FULL, EMPTY, EMPTY])
    assert "Its messages wait" in caplog.text
    assert "s3cr" not in caplog.text
    box.send_for, phone.is_up = 5, True
    box.wake()
    box.wake()
    [message] = phone.messages
    assert "This has ended at" in message["message"]
    assert message["attachments"] == []


def test_a_flapping_alarm_cannot_flood_a_phone(box, phone):
    add_target(box.site, url=phone.url, alarms=["full"])
    box.watch([FULL, FULL, EMPTY, EMPTY] * 5, every=60)
    assert box.events().count("+full") == 5
    assert len(phone.messages) == 3
    box.clocks.wait(6 * 3600)
    box.wake()
    assert "It has happened 2 times" in phone.messages[3]["message"]


def test_a_slow_target_delays_no_reading_and_a_summary_comes_once_by_mail(site, phone):
    mails = []

    class Inbox:
        async def handle_DATA(self, server, session, envelope):
            mails.append(email.message_from_bytes(envelope.content))
            return "250 OK"

    smtp = Controller(Inbox(), LOOPBACK, free_port())
    smtp.start()
    try:
        phone.delay = 60
        (site.folder / "mail").write_text(
            f"mailto://{LOOPBACK}:{smtp.port}?from=box@example.org&to=crew@example.org&mode=insecure\n"
        )
        add_target(site.configure({"full_at": 0.2}), url=phone.url)
        add_target(site, url_file="mail", summary=f"{datetime.now(UTC):%H:%M}")
        site.upload_lately(10, 11)
        site.start()
        wait_for(lambda: mails and len(site.readings()) == 2)
        site.upload_lately(12)
        wait_for(lambda: len(site.readings()) == 3, 10)
        assert [mail["Subject"].partition(":")[0] for mail in mails] == ["Barriers"]
    finally:
        smtp.stop()


def test_each_target_is_tried_and_no_url_is_shown(site, phone):
    subprocess.run([*without("apprise"), "run", "--once", "-c", site.config], check=True)
    for url in (phone.url, f"json://{LOOPBACK}:{free_port()}/s3cr", "s3cr://s3cr"):
        add_target(site, url=url)
    add_target(site, url_file="s3cr-token")
    tried = site.run("notify", "--test", ok=False)
    assert [line[:4] for line in tried.stdout.splitlines()] == ["ok  ", "FAIL", "FAIL", "FAIL"]
    assert "s3cr" not in tried.stdout + tried.stderr
    assert "only a test" in phone.messages[0]["message"]


def test_a_collector_tells_of_news_and_of_a_silent_box_but_not_of_history(tmp_path, broker, phone):
    box = broker.start().subscribe()
    (tmp_path / "notify.toml").write_text(f'[[notify]]\nurl = "{phone.url}"')
    with closing(Fleet(tmp_path, broker.url, f"sqlite:///{tmp_path}/fleet.db")) as fleet:
        fleet.start("--notify", tmp_path / "notify.toml")
        event = {"site": "a", "camera": "north", "kind": "full", "raised": True, "reading_id": "a-box-64"}
        box.publish("interceptor/a/north/past_event", event | {"id": "old", "at": format_time(time.time() - 3600)})
        for _ in range(2):
            box.publish("interceptor/a/north/event", event | {"id": "new", "at": format_time(time.time())})
        for message in (reading("a", 64), state("a", "full"), state("quiet", age=7200), state("long-gone", age=10**6)):
            box.publish(*message)
        wait_for(lambda: len(phone.messages) == 2)
        assert [message["title"] for message in phone.messages] == [
            "a / north: the barrier is full",
            "quiet: the box has gone silent",
        ]
        assert "Coverage 64%" in phone.messages[0]["message"]
        assert fleet.count("calls") == 2
