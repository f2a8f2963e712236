import itertools
import signal
import socket
import sys
import time

import pytest

from edge.reading import parse_time
from tests.support.servers import ENCODED_PASSWORD, USER, wait_for
from tests.support.site import river_jpeg

MEASUREMENTS = ("coverage", "in_system_px", "out_system_px", "in_system_m2", "barrier_visible", "width", "height")


def test_a_hung_camera_delays_no_other_and_leaves_no_false_reading(site, camera, broker):
    seeds = itertools.count()
    steady = f"{camera.url}/digest".replace("//", f"//{USER}:{ENCODED_PASSWORD}@")
    hung = socket.create_server(("127.0.0.1", 0))
    camera.picture = lambda: river_jpeg(next(seeds))
    subscriber = broker.start().subscribe()
    site.configure(
        {"name": "hung", "source": f"rtsp://127.0.0.1:{hung.getsockname()[1]}/x", "timeout": "5m"},
        {"source": steady, "every": "2s"},
        mqtt={"url": broker.url},
    )
    daemon = site.start()
    received = subscriber.wait("reading", 3)[:3]
    daemon.terminate()
    assert daemon.wait(10) == 0
    hung.close()
    assert received == site.readings()[:3]
    assert {(reading["camera"], reading["status"]) for reading in site.readings()} == {("north", "ok")}
    assert all(parse_time(state["next_expected_at"]) % 2 == 0 for state in subscriber.records("state"))
    files = [path.read_bytes() for path in (site.log, *site.data.glob("readings.db*"))]
    assert not any(b"s3cr" in data for data in [*files, repr(subscriber.messages).encode()])


def test_faults_are_stored_and_published_with_null_measurements(site, camera, broker):
    subscriber = broker.start().subscribe()
    cameras = [{"name": name, "source": f"{camera.url}/{name}"} for name in ("missing", "page")]
    site.configure(*cameras, mqtt={"url": broker.url}).once()
    readings = sorted(subscriber.wait("reading", 2), key=lambda reading: reading["camera"])
    assert readings == site.readings()
    assert [reading["status"] for reading in readings] == ["unreachable", "corrupt"]
    assert all(reading[key] is None for reading in readings for key in MEASUREMENTS)


@pytest.mark.parametrize("lacks", ["model", "roi", "barrier"])
def test_an_unconfigured_camera_keeps_its_pictures(site, lacks):
    site.configure(model=None) if lacks == "model" else site.configure({lacks: None})
    site.upload("a.jpg", river_jpeg())
    site.once()
    [reading] = site.readings()
    assert (reading["status"], reading["coverage"], lacks in reading["detail"]) == ("unconfigured", None, True)
    assert [path.read_bytes() for path in site.data.glob("pictures/north/*/*.jpg")] == [river_jpeg()]


def test_a_wake_up_outside_active_hours_captures_nothing(site, camera):
    hour = (time.gmtime().tm_hour + 6) % 24
    site.configure({"source": camera.url, "active_hours": f"{hour}:00-{hour}:30"}).once()
    assert (site.readings(), camera.requests) == ([], [])


def test_analyze_gives_the_daemons_reading(site):
    site.upload_river(1, 2)
    analysed = site.analyze(site.uploads)
    assert not site.data.exists()
    site.once()
    own = {"box": None, "file": None}
    assert [reading | own for reading in analysed] == [reading | own for reading in site.readings()]


def test_a_second_daemon_is_refused_at_once(site):
    site.upload_river(1)
    site.start()
    wait_for(site.readings)
    stderr = site.once(ok=False).stderr
    assert "another daemon" in stderr
    assert " on cpu" not in stderr, "it must load no model first"


@pytest.fixture
def systemd():
    """The listening end of the notify protocol."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind("")
        listener.settimeout(20)
        yield (listener, {"NOTIFY_SOCKET": "@" + listener.getsockname()[1:].decode(), "WATCHDOG_USEC": "800000"})


def hear(listener, field):
    heard = []
    while field not in heard:
        heard += listener.recv(4096).decode().split("\n")
    return heard


def test_systemd_hears_ready_pings_and_stopping_with_camera_and_broker_down(site, broker, camera, systemd):
    listener, environment = systemd
    daemon = site.configure({"source": f"{camera.url}/hang"}, mqtt={"url": broker.url}).start(**environment)
    hear(listener, "READY=1")
    for _ in range(3):
        hear(listener, "WATCHDOG=1")
    daemon.send_signal(signal.SIGTERM)
    hear(listener, "STOPPING=1")
    assert daemon.wait(5) == 0


def test_hung_inference_stops_the_pings_but_not_sigterm(site, systemd):
    listener, environment = systemd
    hang = "import time, edge.pipeline as p; p.measure = lambda *_: time.sleep(999); import edge.__main__"
    daemon = site.start(command=[sys.executable, "-c", hang], **environment)
    hear(listener, "READY=1")
    hear(listener, "WATCHDOG=1")
    site.upload_river(1)
    listener.settimeout(2)
    with pytest.raises(TimeoutError):
        for _ in range(100):
            listener.recv(4096)
    daemon.terminate()
    assert (daemon.wait(5), site.readings()) == (0, [])
