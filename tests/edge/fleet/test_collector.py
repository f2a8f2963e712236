import csv
import re
import signal
import sqlite3
import time
from contextlib import closing

import httpx2
import pytest

from edge.reading import format_time
from tests.fleet_load import load
from tests.support.docs import snippet
from tests.support.fleet import Fleet, reading, state
from tests.support.servers import LOOPBACK, PASSWORD, free_port, wait_for
from tests.support.site import interceptor


@pytest.fixture
def sqlite_fleet(tmp_path, broker):
    with closing(Fleet(tmp_path, broker.url, f"sqlite:///{tmp_path}/fleet.db")) as fleet:
        yield fleet


@pytest.fixture
def postgres_fleet(tmp_path, broker, postgres):
    with closing(Fleet(tmp_path, broker.url, postgres.new_database())) as fleet:
        yield fleet


@pytest.fixture(params=["sqlite_fleet", "postgres_fleet"])
def fleet(request):
    return request.getfixturevalue(request.param)


def test_repeats_are_ignored_and_malformed_messages_block_nothing(broker, fleet):
    box = broker.start().subscribe()
    fleet.start()
    topic, good = reading("a", 1)
    wrong = [
        {"coverage": 7},
        {"coverage": "0.3"},
        {"coverage": None},
        {"status": "dark"},
        {"status": "Not a word", "coverage": None},
        {"seq": 10**30},
        {"seq": 0},
        {"detail": "nul\0"},
        {"detail": "\ud800"},
        {"id": "x" * 9000},
        {"site": "b"},
        {"captured_at": "yesterday"},
        {"captured_at": "2027-01-01T00:00:00"},
        {"captured_at": "0001-01-01T00:00:00+05:00"},
        {"captured_at": "1969-01-01T00:00:00+05:00"},
        {"in_system_m2": float("nan")},
    ]
    malformed = [b"\xff\xfe", b"", b"[]", b"[" * 50_000, *(good | {"id": "other"} | change for change in wrong)]
    for payload in [good, *malformed, good]:
        box.publish(topic, payload)
    box.publish("interceptor/<b>/north/reading", good)
    box.publish("interceptor/a/status", "gone fishing")
    box.publish(*reading("b", 1, id=good["id"], from_a_newer_release=1, captured_at="2027-01-01T07:00:00+07:00"))
    wait_for(lambda: fleet.count() == 2 and fleet.count("set_aside") == len(malformed) + 2)

    lines = httpx2.get(f"{fleet.url}/sites/b/north/readings.csv").text.splitlines()
    assert next(csv.DictReader(lines))["captured_at"] == "2027-01-01T00:00:00.000Z"
    assert f"{len(malformed) + 2} malformed" in httpx2.get(fleet.url).text
    assert "Traceback" not in fleet.log.read_text()


def test_what_the_database_itself_refuses_is_set_aside(broker, postgres_fleet):
    box, fleet = broker.start().subscribe(), postgres_fleet
    fleet.start().execute("ALTER TABLE readings ADD CHECK (seq != 7)")
    for seq in range(1, 21):
        box.publish(*reading("a", seq))
    wait_for(lambda: (fleet.count(), fleet.count("set_aside")) == (19, 1))


def test_a_late_collector_gets_a_sleeping_boxs_whole_history_under_the_documented_acl(site, broker, postgres_fleet):
    fleet, secret = postgres_fleet, site.folder / "secret"
    secret.write_text(PASSWORD)
    acl = snippet("fleet.md", "pattern write")
    watcher = broker.start(acl=acl, login=["test", "collector", "intruder"]).subscribe()
    mqtt = {"url": broker.url, "username": "test", "password_file": secret, "pictures": "readings"}
    site.configure({"full_at": 0.2}, mqtt=mqtt).upload_river(*range(1, 9))
    site.once()
    assert site.backlog() == 0

    fleet.start("--username", "collector", "--password-file", secret)
    assert watcher.wait("resend") == [{"from": 1, "to": 8, "box": site.readings()[0]["box"]}]
    site.once()
    wait_for(lambda: fleet.count() == 8)
    stored = fleet.rows("SELECT id, coverage FROM readings ORDER BY seq")
    assert stored == [(r["id"], r["coverage"]) for r in site.readings()]
    assert fleet.rows("SELECT gaps FROM streams") == [("[]",)]

    page = httpx2.get(f"{fleet.url}/sites/test/north").text
    assert ("picture.jpg" in page, "Edit the region" in page) == (True, False)
    assert httpx2.post(f"{fleet.url}/sites/test/north/region", json={"roi": "all"}).status_code == 404
    back = int((time.time() - 1_750_010_000) // (366 * 86400))
    chart = httpx2.get(f"{fleet.url}/sites/test/north/chart.json", params={"range": "year", "back": back})
    assert chart.json()["columns"][3] == [round(100 * max(coverage for _, coverage in stored), 2)]
    panel = snippet("subscribers.md", "$__timeFilter").replace("$__timeFilter(captured_at)", "true")
    assert [row[-1] for row in fleet.rows(panel.replace("ballona", "test"))] == [coverage for _, coverage in stored]

    site.configure(mqtt=mqtt | {"username": "intruder"}).upload_river(9)
    site.once("--send-for", "1")
    assert (site.backlog() > 0, fleet.count()) == (True, 8)


def test_the_overview_is_in_order_of_urgency_and_flags_rival_boxes(broker, sqlite_fleet):
    box, fleet = broker.start().subscribe(), sqlite_fleet
    fleet.start()
    soon, later = (format_time(time.time() + hours * 3600) for hours in (20, 40))
    states = [
        state("breached", "unknown", alarms=["possible_breach"], reason="<script>x</script>"),
        state("full", "full", alarms=["full"]),
        state("soon", "filling", alarms=["full_soon"]),
        state("cloned"),
        state("dead"),
        state("late", age=7200),
        state("fast", "filling", full_eta=soon),
        state("early", "filling", full_eta=later),
        state("night", "unknown", timezone="../nowhere"),
        state("asleep"),
        state("clockless", age=10**9, time_sure=False),
        state("replaced"),
    ]
    for seq in (1, 2):
        for name in ("one", "two"):
            box.publish(*reading("cloned", seq, name))
            box.publish(*reading("replaced", seq, name, at=1_790_000_000 + seq + 10 * (name == "two")))
    for message in [state("retired"), *reversed(states)]:
        box.publish(*message)
    for topic, payload in [("retired/north/state", ""), ("asleep/status", "sleeping"), ("dead/status", "offline")]:
        box.publish(f"interceptor/{topic}", payload)
    wait_for(lambda: fleet.count("latest") == len(states) + 3)
    page = httpx2.get(fleet.url).text
    assert re.findall(r'href="/sites/(\w+)/north"', page) == [payload["site"] for _, payload in states]
    assert (page.count("two boxes claim this site (one, two)"), page.count("overdue, "), "<script>x" in page) == (
        1,
        2,
        False,
    )
    assert all(httpx2.get(f"{fleet.url}/sites/{payload['site']}/north").is_success for _, payload in states)


def test_a_restart_does_not_make_a_retained_state_look_new(broker, fleet):
    box = broker.start().subscribe()
    fleet.start()
    box.publish(*state("clockless", age=10**9, time_sure=False), retain=True)
    wait_for(lambda: fleet.count("latest"))
    assert 'data-verdict="clear"' in httpx2.get(fleet.url).text
    fleet.kill()
    fleet.execute("UPDATE latest SET heard_at = heard_at - 7200")
    box.publish(*state("unheard", age=10**9, time_sure=False), retain=True).wait_for_publish()
    fleet.start()
    wait_for(lambda: fleet.count("latest") == 2)
    page = httpx2.get(fleet.url).text
    assert re.findall(r'data-verdict="(\w+)"', page) == ["unknown", "unknown"]
    assert "overdue, no new reading" in page


def test_nothing_is_lost_when_the_collector_and_then_the_database_are_killed(tmp_path, postgres):
    assert load(tmp_path, postgres, site_count=250, each=48)[-1] == 0


def test_named_workers_share_the_messages_into_a_partitioned_table(broker, postgres_fleet):
    box, fleet = broker.start().subscribe(), postgres_fleet
    fleet.start("--worker", "one")
    fleet.execute(
        "ALTER TABLE readings RENAME TO plain;"
        "CREATE TABLE readings (LIKE plain INCLUDING ALL) PARTITION BY HASH (site);"
        "CREATE TABLE part PARTITION OF readings FOR VALUES WITH (MODULUS 1, REMAINDER 0); DROP TABLE plain"
    )
    fleet.start("--worker", "two")
    wait_for(lambda: broker.log.read_text().count("/+/+/event") == 2)
    fleet.processes[-1].send_signal(signal.SIGSTOP)
    for seq in range(1, 21):
        box.publish(*reading("a", seq))
    wait_for(lambda: fleet.count() == 10)
    fleet.processes[-1].send_signal(signal.SIGCONT)
    wait_for(lambda: fleet.count() == 20)


def test_a_database_that_cannot_be_used_is_named_without_its_password(site, tmp_path):
    site.once()
    port = free_port()
    with closing(sqlite3.connect(tmp_path / "newer.db")) as db, db:
        db.execute("CREATE TABLE collector AS SELECT 99 AS version, 'x' AS name")
    for url, words in {
        "fleet.db": "sqlite:///fleet.db",
        f"postgresql://u:s3cret@{LOOPBACK}:{port}/fleet": "cannot use the database",
        f"sqlite:///{site.data}/readings.db": "another program's table",
        f"sqlite:///{tmp_path}/newer.db": "newer release",
    }.items():
        result = interceptor("collect", "--broker", f"mqtt://{LOOPBACK}:{port}", "--database", url, ok=False)
        assert (words in result.stderr, "s3cret" in result.stderr) == (True, False), result.stderr
