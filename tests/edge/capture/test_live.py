import re
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait

import psutil
import pytest

from edge.capture.decode import Frame
from edge.capture.live import LiveCamera
from edge.capture.slots import STREAMS, Slots
from edge.simulate.river import draw_river
from edge.system.clock import Clock
from tests.support.live import factory_certificate, login, read, rtsp_server, scripted_server
from tests.support.servers import ENCODED_PASSWORD, LOOPBACK, USER, free_port
from tests.support.site import png


@pytest.fixture(scope="module")
def rtsp(tmp_path_factory):
    with rtsp_server(tmp_path_factory.mktemp("rtsp")) as server:
        yield server


@pytest.mark.parametrize("codec", ["h264", "h265"])
def test_rtsp_gives_what_the_camera_sees_now(site, rtsp, codec):
    for fill in (0.2, 0.8):
        rtsp.picture.write_bytes(png(draw_river(fill, 0)))
        expected = site.configure().analyze(rtsp.picture)[0]["coverage"]
        reading = read(site, f"rtsp://{rtsp.address}/{codec}", **login(site))
        assert reading.coverage == pytest.approx(expected, abs=0.005), reading


def test_rtsp_readings_are_stored_and_published(site, rtsp, broker):
    rtsp.picture.write_bytes(png(draw_river(0.5, 0)))
    subscriber = broker.start().subscribe()
    site.configure({"source": f"rtsp://{USER}:{ENCODED_PASSWORD}@{rtsp.address}/h264"}, mqtt={"url": broker.url}).once()
    assert subscriber.wait("reading") == site.readings()
    assert site.readings()[0]["status"] == "ok"
    assert Frame.parse(next(site.data.glob("pictures/north/*/*.jpg")).read_bytes()).size_wh == (960, 544)


def test_a_wrong_rtsp_password_is_unreachable(site, rtsp):
    reading = read(site, f"rtsp://{USER}:s3cr-wrong@{rtsp.address}/h264")
    assert (reading.status, "401" in reading.detail) == ("unreachable", True)


def test_rtsps_trusts_only_the_cameras_own_certificate(site, rtsp):
    rtsp.picture.write_bytes(png(draw_river(0.5, 0)))
    source = f"rtsps://{rtsp.secure_address}/h264"
    assert read(site, source, ca_file=rtsp.certificate, **login(site)).status == "ok"
    for ca_file in (None, factory_certificate(site.folder / "twin.pem")):
        assert "not trusted" in read(site, source, ca_file=ca_file, **login(site)).detail


@pytest.mark.parametrize("path", ["udp-only", "intra-refresh"])
def test_streams_without_tcp_or_key_frames_are_measured(site, rtsp, path):
    rtsp.picture.write_bytes(png(draw_river(0.5, 0)))
    expected = site.configure().analyze(rtsp.picture)[0]["coverage"]
    reading = read(site, f"rtsp://{rtsp.address}/{path}", **login(site))
    assert reading.coverage == pytest.approx(expected, abs=0.005), reading


def rtsp_answering(status, header, heard):
    """A server with one answer for every request but OPTIONS."""

    def answer(request, write):
        heard.append(request)
        number = re.search(r"CSeq: \d+", request)[0]
        lines = "200 OK" if request.startswith("OPTIONS") else f"{status}\r\n{header}"
        return write(f"RTSP/1.0 {lines}\r\n{number}\r\n\r\n".encode())

    return scripted_server(answer)


def test_credentials_follow_no_rtsp_redirect(site):
    overheard = []
    with (
        rtsp_answering("401 Unauthorized", 'WWW-Authenticate: Basic realm="x"', overheard) as other,
        rtsp_answering("302 Moved Temporarily", f"Location: rtsp://{other}/x", []) as camera,
    ):
        assert "redirects" in read(site, f"rtsp://{camera}/x", **login(site)).detail
    assert overheard == []


def test_the_deadline_kills_a_capture_that_trickles(site, camera):
    before, started = set(psutil.Process().children()), time.monotonic()
    assert "within 2 s" in read(site, f"{camera.url}/hang", timeout="2s").detail
    assert time.monotonic() - started < 15
    assert set(psutil.Process().children()) <= before


@pytest.mark.parametrize("source", ["rtsp://u:s3cr@{}/x", "rtsps://u:s3cr@{}/x", "http://u:s3cr@{}/x", "/dev/video63"])
def test_a_dead_camera_is_unreachable(site, source):
    reading = read(site, source.format(f"{LOOPBACK}:{free_port()}"))
    assert (reading.status, "check its address" in reading.detail) == ("unreachable", True)


def capture_together(site, sources):
    """How many capture processes there were at most, and each camera's shot, in the order of finishing."""
    config = site.configure(*({"name": f"c{n}", **keys} for n, keys in enumerate(sources))).load()
    cameras = [LiveCamera(camera, Clock().now) for camera in config.cameras]
    others = set(psutil.Process().children())
    peak = 0
    with ThreadPoolExecutor(len(cameras)) as pool:
        captures = [pool.submit(camera.capture) for camera in cameras]
        while wait(captures, 0.02).not_done:
            peak = max(peak, len(set(psutil.Process().children()) - others))
    return peak, sorted((capture.result() for capture in captures), key=lambda shot: shot.captured_at)


def test_many_cameras_take_turns(site, rtsp):
    rtsp.picture.write_bytes(png(draw_river(0.5, 0)))
    camera = {"source": f"rtsp://{rtsp.address}/shared", **login(site)}
    peak, shots = capture_together(site, [camera] * (STREAMS.count + 2))
    assert peak == STREAMS.count
    assert [shot.failure for shot in shots] == [None] * len(shots)


def test_silent_cameras_take_no_turn_from_the_others(site):
    with socket.create_server((LOOPBACK, 0), backlog=32) as silent:
        camera = {"source": f"rtsp://{LOOPBACK}:{silent.getsockname()[1]}/x", "timeout": "1s"}
        peak, shots = capture_together(site, [camera] * 32)
    assert peak == 0
    assert all("within 1 s" in shot.failure for shot in shots)


def test_cameras_that_timed_out_leave_slots_for_the_rest():
    slots = Slots(2)
    stopped = threading.Event()
    stopped.set()
    with slots.turn(stopped, failing=True):
        with pytest.raises(InterruptedError), slots.turn(stopped, failing=True):
            pass
        with slots.turn(stopped, failing=False):
            pass
