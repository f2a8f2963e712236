"""The real process, under what a year brings."""

import itertools
import os
import re
import subprocess
import sys
import time

import pytest

from edge.capture.dropfolder import DropFolder
from edge.reading import parse_time
from edge.store.store import Store
from tests.support.servers import wait_for
from tests.support.site import COLOUR_MODEL, COMMAND, patched, river_jpeg
from tests.support.troubles import UNSYNCHRONISED, YEAR, FakeClock, Line, fill_disk


@pytest.fixture
def live(camera):
    """The config of a camera whose picture changes."""
    seeds = itertools.count()
    camera.picture = lambda: river_jpeg(next(seeds))
    return {"source": camera.url}


@pytest.fixture
def line(broker):
    line = Line(broker.start().port)
    yield line
    line.close()


def test_a_silent_broker_is_given_up_on_and_nothing_is_lost(site, broker, line):
    subscriber = broker.subscribe()
    site.configure(mqtt={"url": line.url}).start(
        command=patched("import edge.publish.connection as l; l.ANSWER_SECONDS = 1")
    )
    wait_for(lambda: subscriber.texts("status"))
    line.set("silent")
    site.upload_river(1, 2)
    wait_for(lambda: "stopped answering" in site.log.read_text())
    line.state = "up"
    assert subscriber.wait("reading", 2) == site.readings()


def test_an_exception_in_a_network_callback_ends_one_connection_and_not_delivery(site, broker):
    sabotage = """
from edge.publish.connection import MqttConnection
real, calls = MqttConnection._acknowledged, iter(range(999))
MqttConnection._acknowledged = lambda *arguments: 1 / (next(calls) - 3) and real(*arguments)
"""
    subscriber = broker.start().subscribe()
    site.configure(mqtt={"url": broker.url}).upload_river(1, 2, 3)
    site.start(command=patched(sabotage))
    wait_for(lambda: len({r["id"] for r in subscriber.records("reading")}) == 3 and site.backlog() == 0)
    assert "ZeroDivisionError" in site.log.read_text()


def test_when_nothing_can_be_stored_health_says_so_and_nothing_is_lost(site, broker, camera, live):
    subscriber = broker.start().subscribe()
    site.configure({"keep_uploads": "1s"}, {"name": "live", **live}, mqtt={"url": broker.url})
    daemon = site.start()
    subscriber.wait("live/reading")
    fill_disk(daemon)
    site.upload_river(1)
    wait_for(lambda: subscriber.warned("nothing can be stored"))
    assert (len(list(site.uploads.iterdir())), subscriber.texts("north/reading")) == (1, [])
    captured = len(camera.requests) // 2  # Each capture asks twice.
    fill_disk(daemon, False)
    assert subscriber.wait("north/reading")[0]["status"] == "ok"
    wait_for(lambda: len({reading["id"] for reading in subscriber.records("live/reading")}) >= captured)
    times = [parse_time(reading["captured_at"]) for reading in site.readings() if reading["camera"] == "live"]
    assert times == sorted(times)
    assert len(times) >= len(camera.requests) // 2 - 2
    wait_for(lambda: not any("stored" in warning for warning in subscriber.records("health")[-1]["warnings"]))


def test_a_jumping_clock_brings_no_burst_or_stall_and_is_not_trusted(site, live):
    fake = FakeClock(site.folder, 86400 - time.time())
    started = time.time()
    site.configure(live).start(command=[sys.executable, "-c", UNSYNCHRONISED], **fake.environment)

    def latest_after_setting(offset):
        fake.set(offset)
        wait_for(
            lambda: any(abs(parse_time(r["captured_at"]) - time.time() - offset) < 60 for r in site.readings()[-1:])
        )
        count = len(site.readings())
        wait_for(lambda: len(site.readings()) >= count + 2)
        return site.readings()[-1]["time_sure"]

    assert [latest_after_setting(offset) for offset in (86400 - time.time(), 0, -YEAR, 0)] == [False, True, False, True]
    assert {reading["status"] for reading in site.readings()} == {"ok"}
    assert len(site.readings()) <= time.time() - started + 4
    assert len(list(site.data.glob("pictures/*/*/*"))) >= len(site.readings()) - 1


def test_a_slow_wake_up_captures_first_then_dates_and_delivers(site, broker, line, live):
    subscriber, fake, woke = broker.subscribe(), FakeClock(site.folder, 86400 - time.time()), time.time()
    line.set("down")
    site.configure(live, mqtt={"url": line.url})
    command = [sys.executable, "-c", UNSYNCHRONISED]
    process = site.start("--once", "--wait-for-link", "60", "--send-for", "2", command=command, **fake.environment)
    [early] = wait_for(site.readings)
    captured = time.time()
    time.sleep(3)  # Longer than it may send for.
    line.set("up")
    wait_for(lambda: subscriber.texts("status"))
    fake.set(0)  # Time sync follows the link.
    [reading] = subscriber.wait("reading")
    assert (early["time_sure"], early["captured_at"][:4], reading["time_sure"], process.wait(20)) == (
        False,
        "1970",
        True,
        0,
    )
    assert woke < parse_time(reading["captured_at"]) < captured + 0.5
    assert [reading] == site.readings()


@pytest.mark.parametrize("fault", ["1 / 0", "[output * float('nan') for output in real(*arguments)]"])
def test_failed_inference_is_an_error_and_never_zero(site, fault):
    sabotage = f"""
import edge.segment.runtime as r
real, calls = r.onnxruntime.InferenceSession.run, iter(range(99))
r.onnxruntime.InferenceSession.run = lambda *arguments: {fault} if next(calls) == 2 else real(*arguments)
"""
    site.upload_river(1, 2, 3)
    assert site.start("--once", command=patched(sabotage)).wait() == 0
    assert [(r["status"], r["coverage"] is None) for r in site.readings()] == [
        ("ok", False),
        ("error", True),
        ("ok", False),
    ]


@pytest.mark.long
def test_a_hundred_thousand_uploads_are_each_handed_over_once(site):
    for day in range(100):
        first = site.upload(f"{day}/{1_700_000_000 + 1000 * day}.jpg", b"x")
        for n in range(1, 1000):
            os.link(first, first.with_stem(str(int(first.stem) + n)))
    config, times = site.load(), []
    store = Store(config.data_dir, config.site, config.storage)
    folder = DropFolder("test", config.cameras[0], store, store.clock.now)
    for _ in range(2):
        folder.poll(lambda shot, _: times.append(shot.captured_at) or True)
    store.close()
    assert times == list(range(1_700_000_000, 1_700_100_000))


def test_it_connects_only_to_its_cameras_and_broker_and_shows_no_password_in_a_command(site, broker, camera):
    source = camera.url.replace("//", "//viewer:s3cr@")
    site.configure({"source": source}, mqtt={"url": broker.start().url})
    trace = [
        "strace",
        "-f",
        "-v",
        "-s",
        "4096",
        "-e",
        "trace=connect,getsockname,sendto,sendmsg,execve",
        "-o",
        site.folder / "trace",
    ]
    subprocess.run([*trace, *COMMAND, "run", "--once", "-c", site.config], check=True, capture_output=True)
    calls = (site.folder / "trace").read_text()
    ports = {
        call: set(re.findall(rf"{call}\b.*sin6?_port=htons\((\d+)\)", calls))
        for call in ("connect", "sendto", "sendmsg", "getsockname")
    }
    reached = (ports["connect"] | ports["sendto"] | ports["sendmsg"]) - ports["getsockname"]  # paho wakes itself.
    assert reached == {str(camera.server_port), str(broker.port)}
    assert ("edge.capture.child" in calls, "s3cr" in calls) == (True, False)


def test_with_a_model_that_is_cut_short_it_keeps_pictures_says_so_and_takes_up_a_good_copy(site, broker):
    model, subscriber = site.folder / "river.onnx", broker.start().subscribe()
    model.write_bytes(COLOUR_MODEL.read_bytes()[:900])
    site.configure(model=model, mqtt={"url": broker.url}).upload_river(1)
    site.start()
    [reading] = subscriber.wait("reading")
    assert (reading["status"], reading["coverage"]) == ("error", None)
    assert "river.onnx" in reading["detail"]
    assert wait_for(lambda: list(site.data.glob("pictures/north/*/*.jpg")))
    model.write_bytes(COLOUR_MODEL.read_bytes())
    site.upload_river(2)
    assert subscriber.wait("reading", 2)[1]["status"] == "ok"


def test_a_mistyped_model_path_uses_up_no_upload(site):
    site.configure(model="nowhere.model").upload_river(1)
    assert "nowhere.model" in site.once(ok=False).stderr
    assert site.readings() == []


def test_an_upload_that_kills_the_process_is_reported_and_the_rest_go_on(site):
    sabotage = """
import os, edge.pipeline as p
real = p.Frame.parse
p.Frame.parse = lambda data: os.abort() if data.endswith(b"poison") and hasattr(p, "armed") else real(data)
read = p.Pipeline.read
p.Pipeline.read = lambda *arguments: (setattr(p, "armed", 1), read(*arguments), delattr(p, "armed"))[1]
"""
    site.upload_river(1, 3)
    site.upload("1750001800.jpg", river_jpeg(2) + b"poison")
    assert [site.start("--once", command=patched(sabotage)).wait() for _ in range(4)] == [-6, -6, -6, 0]
    assert [reading["status"] for reading in site.readings()] == ["ok", "error", "ok"]
    assert "died 3 times" in site.readings()[1]["detail"]


def test_a_backup_that_is_killed_leaves_no_file_of_its_name(site):
    site.once()
    die = patched("import os; os.fsync = lambda _: os.kill(os.getpid(), 9)")
    assert site.start(site.folder / "backups/copy.db", verb="backup", command=die).wait() == -9
    assert list((site.folder / "backups").rglob("*.db")) == []


def test_on_a_full_disk_live_readings_are_sent_and_the_verdict_follows_them(site, broker, camera):
    seeds, fill = itertools.count(), [0.1]
    camera.picture = lambda: river_jpeg(next(seeds), fill[0])
    subscriber = broker.start().subscribe()
    daemon = site.configure({"source": camera.url, "full_at": 0.5}, mqtt={"url": broker.url}).start()
    assert subscriber.wait("state")[0]["verdict"] == "clear"
    fill_disk(daemon)
    wait_for(lambda: subscriber.warned("nothing can be stored"))
    stored, fill[0] = len(site.readings()), 0.9
    wait_for(lambda: subscriber.records("state")[-1]["verdict"] == "full")
    sent = subscriber.wait("reading", stored + 3)
    assert len(site.readings()) == stored
    assert [reading["seq"] for reading in sent] == list(range(1, len(sent) + 1))
    fill_disk(daemon, False)
    wait_for(lambda: site.readings()[: len(sent)] == sent)
