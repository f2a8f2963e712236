import io
import re
import socketserver
import subprocess
import threading
import time
from itertools import takewhile

import av
import numpy as np
import psutil
import pytest

from edge.capture.decode import Frame
from edge.capture.stream import first_key_frame
from edge.simulate.river import draw_river
from tests.support.live import login, read
from tests.support.servers import ENCODED_PASSWORD, LOOPBACK, PASSWORD, USER, free_port
from tests.support.site import ROOT, png


@pytest.fixture(scope="module")
def rtsp(tmp_path_factory):
    picture = tmp_path_factory.mktemp("rtsp") / "view.png"
    command = ["/usr/bin/python3", "-I", ROOT / "tests/support/rtsp_server.py", picture, USER, PASSWORD]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        yield picture, f"{LOOPBACK}:{int(server.stdout.readline())}"
        server.kill()


@pytest.mark.parametrize("codec", ["h264", "h265"])
def test_rtsp_gives_what_the_camera_sees_now(site, rtsp, codec):
    picture, address = rtsp
    for fill in (0.2, 0.8):
        picture.write_bytes(png(draw_river(fill, 0)))
        expected = site.configure().analyze(picture)[0]["coverage"]
        reading = read(site, f"rtsp://{address}/{codec}", **login(site))
        assert reading.coverage == pytest.approx(expected, abs=0.005), reading


def test_rtsp_readings_are_stored_and_published(site, rtsp, broker):
    picture, address = rtsp
    picture.write_bytes(png(draw_river(0.5, 0)))
    subscriber = broker.start().subscribe()
    site.configure({"source": f"rtsp://{USER}:{ENCODED_PASSWORD}@{address}/h264"}, mqtt={"url": broker.url}).once()
    assert subscriber.wait("reading") == site.readings()
    assert site.readings()[0]["status"] == "ok"
    assert Frame.parse(next(site.data.glob("pictures/north/*/*.jpg")).read_bytes()).size_wh == (960, 544)


def test_a_wrong_rtsp_password_is_unreachable(site, rtsp):
    reading = read(site, f"rtsp://{USER}:s3cr-wrong@{rtsp[1]}/h264")
    assert (reading.status, "401" in reading.detail) == ("unreachable", True)


def encoded(codec):
    """Ten frames, each redder than the last, in two slices, with key frames at 0 and 5."""
    encoder = av.CodecContext.create(codec, "w")
    encoder.width, encoder.height, encoder.pix_fmt, encoder.framerate = 256, 256, "yuv420p", 5
    settings = "keyint=5:bframes=0:scenecut=0:repeat-headers=1:open-gop=0:slices=2"
    encoder.options = {"x265-params": f"{settings}:log-level=none"} if "265" in codec else {"x264-params": settings}
    packets = []
    for number in range(10):
        frame = av.VideoFrame.from_ndarray(np.full((256, 256, 3), (20 * number, 0, 0), np.uint8))
        frame.pts = number
        packets += encoder.encode(frame)
    return [bytes(packet) for packet in [*packets, *encoder.encode(None)]]


@pytest.mark.parametrize(("codec", "form"), [("libx264", "h264"), ("libx265", "hevc")])
@pytest.mark.parametrize("fault", ["joined between key frames", "a slice is lost"])
def test_a_stream_is_read_from_its_next_whole_key_frame(codec, form, fault):
    packets = encoded(codec)
    if fault == "a slice is lost":
        packets[0] = packets[0][: packets[0].rindex(b"\0\0\1")]
    else:
        del packets[:2]
    with av.open(io.BytesIO(b"".join(packets)), format=form) as container:
        pixels = Frame.parse(first_key_frame(container, 0)).pixels()
    assert pixels.mean((0, 1)) == pytest.approx((100, 0, 0), abs=8)


def rtsp_answering(status, header):
    """A server with one answer for every request but OPTIONS, and the lines that it has heard."""
    heard = []

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            while request := b"".join(takewhile(bytes.strip, self.rfile)).decode():
                heard.append(request)
                number = re.search(r"CSeq: \d+", request)[0]
                answer = "200 OK" if request.startswith("OPTIONS") else f"{status}\r\n{header}"
                self.wfile.write(f"RTSP/1.0 {answer}\r\n{number}\r\n\r\n".encode())

    server = socketserver.TCPServer((LOOPBACK, 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    return server, f"rtsp://{LOOPBACK}:{server.server_address[1]}/x", heard


def test_credentials_follow_no_rtsp_redirect(site):
    other, elsewhere, overheard = rtsp_answering("401 Unauthorized", 'WWW-Authenticate: Basic realm="x"')
    camera, url, _ = rtsp_answering("302 Moved Temporarily", f"Location: {elsewhere}")
    reading = read(site, url, **login(site))
    for server in (camera, other):
        server.shutdown()
        server.server_close()
    assert (overheard, reading.status, "redirects" in reading.detail) == ([], "unreachable", True)


def test_the_deadline_kills_a_capture_that_trickles(site, camera):
    before, started = set(psutil.Process().children()), time.monotonic()
    assert "within 2 s" in read(site, f"{camera.url}/hang", timeout="2s").detail
    assert time.monotonic() - started < 15
    assert set(psutil.Process().children()) <= before


@pytest.mark.parametrize("source", ["rtsp://u:s3cr@{}/x", "http://u:s3cr@{}/x", "/dev/video63"])
def test_a_dead_camera_is_unreachable(site, source):
    reading = read(site, source.format(f"{LOOPBACK}:{free_port()}"))
    assert (reading.status, "check its address" in reading.detail) == ("unreachable", True)
