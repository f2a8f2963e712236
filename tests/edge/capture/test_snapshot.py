import itertools
import ssl
import time
from collections import deque
from contextlib import closing

import pytest
import trustme

from edge.capture.limits import Unreachable
from edge.capture.snapshot import fetch_snapshot
from tests.support.live import factory_certificate, login, read, scripted_server, server_context
from tests.support.servers import LOOPBACK, PASSWORD, USER, HttpCamera
from tests.support.site import river_jpeg

OLD, NOW = river_jpeg(1, 0.2), river_jpeg(2, 0.8)
OK = b"HTTP/1.1 200 OK\r\n"
LENGTH = b"Content-Length: %d\r\n"
BUSY = b"HTTP/1.1 503 Service Unavailable\r\nContent-Length: 4\r\n\r\nbusy"
STREAM = OK + b"Content-Type: multipart/x-mixed-replace; boundary=frame\r\n\r\n"


def still(picture, headers=b""):
    return OK + headers + LENGTH % len(picture) + b"\r\n" + picture


def chunked(data):
    pieces = [*(data[at : at + 5000] for at in range(0, len(data), 5000)), b""]
    return b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in pieces)


def fetch(answers, *, stay_open=True, seconds=20):
    """From a camera that gives each of `answers` in turn. None drops the connection."""
    answers = iter(answers)

    def answer(_, write):
        data = next(answers)
        return data is not None and write(data) and stay_open

    with scripted_server(answer) as address:
        return fetch_snapshot(f"http://{address}/", None, None, None, time.monotonic() + seconds)


@pytest.mark.parametrize("path", ["open", "basic", "digest", "moved"])
def test_logins_and_redirects(site, camera, path):
    assert read(site, f"{camera.url}/{path}", **login(site)).status == "ok"
    assert path == "basic" or not any(given.startswith("Basic") for _, given in camera.requests)


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("digest?password=s3cr", "unreachable", "401"),
        ("missing", "unreachable", "404"),
        ("page", "corrupt", "not a picture"),
        ("endless", "corrupt", "limit"),
    ],
)
def test_faults_are_named(site, camera, path, status, words):
    reading = read(site, f"{camera.url}/{path}")
    assert (reading.status, reading.coverage) == (status, None)
    assert words in reading.detail


def test_credentials_follow_no_redirect_to_another_server(site, camera):
    with closing(HttpCamera(camera.picture)) as other:
        camera.elsewhere = f"{other.url}/basic"
        assert read(site, f"{camera.url}/away", **login(site)).status == "unreachable"
    assert other.requests == []


MISTAKES = {
    "length overstated": OK + LENGTH % (len(NOW) + 608) + b"\r\n" + NOW,
    "length understated": OK + LENGTH % 1000 + b"\r\n" + NOW,
    "no length": OK + b"\r\n" + NOW,
    "two lengths": still(NOW, LENGTH % 7),
    "a header with no name": still(NOW, b": VStarcam\r\n"),
    "a line with no colon": OK + b"filename=a.jpg\r\nTransfer-Encoding : chunked\r\n\r\n" + chunked(NOW),
    "bare line feeds": b"HTTP/1.0 200 OK\nContent-Type: image/jpeg\n\n" + NOW,
    "a blank line too many": OK + b"\r\n\r\n" + NOW,
    "a name that is not ASCII": still(NOW, "Content-Disposition: inline; filename=河.jpg\r\n".encode("gbk")),
}


@pytest.mark.timeout(30)
@pytest.mark.parametrize("stay_open", [False, True])
@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_in_the_headers_costs_no_picture(name, stay_open):
    assert fetch(itertools.repeat(MISTAKES[name]), stay_open=stay_open) == NOW


def test_a_picture_that_breaks_off_is_corrupt(site):
    with scripted_server(lambda _, write: not write(still(NOW)[:-5000])) as address:
        assert read(site, f"http://{address}/").status == "corrupt"


def test_a_server_that_is_no_web_server_is_reported_at_once():
    with pytest.raises(Unreachable, match="made no sense"):
        fetch([b"RTSP/1.0 400 Bad Request\r\n"])


def test_a_digest_challenge_is_answered_on_its_own_connection():
    challenged = set()

    def answer(request, write):
        if "Authorization: Digest" in request and write in challenged:
            return write(still(NOW))
        challenged.add(write)
        challenge = b'junk\r\nWWW-Authenticate: Digest realm="a",\r\n  nonce="b"\r\n'
        return write(b"HTTP/1.1 401 Unauthorized\r\n" + challenge + LENGTH % 2 + b"\r\nno")

    with scripted_server(answer) as address:
        assert fetch_snapshot(f"http://{address}/", USER, PASSWORD, None, time.monotonic() + 20) == NOW


def test_a_busy_camera_is_asked_again():
    assert fetch([BUSY, still(OLD), None, BUSY, still(NOW)]) == NOW


def test_a_camera_that_allows_one_picture_a_minute_gives_that_one():
    assert fetch([still(NOW), BUSY.replace(b"Content", b"Retry-After: 60\r\nContent")]) == NOW


def test_a_camera_that_stays_busy_is_reported_before_the_deadline():
    with pytest.raises(Unreachable, match="busy, and answers HTTP 503"):
        fetch(itertools.repeat(BUSY), seconds=1.5)


@pytest.mark.parametrize(("buffers", "headers"), [(1, b""), (2, b"X-Timestamp: 12.000345\r\n")])
def test_frames_kept_from_the_previous_request_are_not_used(buffers, headers):
    queue = deque([OLD] * buffers)

    def answers():
        while True:
            queue.append(NOW)
            yield still(queue.popleft(), headers)

    assert fetch(answers()) == NOW


def test_a_camera_too_slow_to_ask_twice_is_asked_once():
    def slowly():
        time.sleep(0.2)
        yield still(NOW)

    assert fetch(slowly(), seconds=0.5) == NOW


def parts(*pictures, header=b"--frame\r\nContent-Type: image/jpeg\r\n\r\n"):
    return b"".join(header + picture + b"\r\n" for picture in pictures)


WITH_THUMBNAIL = NOW[:2] + b"\xff\xe1\0\x08\xff\xd8\xff\xd9\0\0" + NOW[2:]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (STREAM + parts(OLD, OLD, NOW, OLD), NOW),
        (STREAM + OLD[9000:] + parts(OLD, OLD, NOW, header=b"other\r\nContent-Length: 5\r\n\r\n"), NOW),
        (STREAM[:-2] + b"Transfer-Encoding: chunked\r\n\r\n" + chunked(parts(OLD, OLD, NOW)), NOW),
        (STREAM + parts(OLD, OLD, WITH_THUMBNAIL), WITH_THUMBNAIL),
        (STREAM + parts(NOW) + parts(OLD[:9000]), NOW),
    ],
    ids=["plain", "wrong parts", "chunked", "thumbnail", "ends early"],
)
def test_an_mjpeg_stream_gives_a_frame_after_those_that_were_buffered(answer, expected):
    assert fetch([answer], stay_open=False) == expected


def test_a_stream_with_no_jpeg_is_unreachable():
    with pytest.raises(Unreachable, match="no whole JPEG"):
        fetch([STREAM + parts(b"text")], stay_open=False)


def fetch_https(context, ca_file):
    with closing(HttpCamera(NOW, context)) as camera:
        try:
            return fetch_snapshot(f"{camera.url}/basic", USER, PASSWORD, ca_file, time.monotonic() + 20)
        except Unreachable as error:
            assert camera.requests == []
            return str(error)


def serving(certificate, *settings):
    context = server_context(*settings)
    context.load_cert_chain(certificate, certificate.with_suffix(".key"))
    return context


@pytest.mark.parametrize("ciphers", ["DEFAULT", "AES128-SHA"], ids=["modern", "RSA key exchange"])
def test_an_authority_vouches_only_for_the_address_that_it_names(tmp_path, ciphers):
    authority = trustme.CA()
    ca_file = str(tmp_path / "ca.pem")
    authority.cert_pem.write_to_path(ca_file)
    own, other = server_context(ciphers), server_context(ciphers)
    authority.issue_cert(LOOPBACK, key_type=trustme.KeyType.RSA).configure_cert(own)
    authority.issue_cert("other.example", key_type=trustme.KeyType.RSA).configure_cert(other)
    assert fetch_https(own, ca_file) == NOW
    assert "not trusted" in fetch_https(own, None)
    assert "not trusted" in fetch_https(other, ca_file)


@pytest.mark.parametrize(
    ("bits", "settings"),
    [
        (2048, ("DEFAULT", ssl.TLSVersion.TLSv1_3)),
        (2048, ("AES256-GCM-SHA384",)),
        (1024, ("AES128-SHA", ssl.TLSVersion.TLSv1)),
    ],
)
def test_a_cameras_own_certificate_pins_it_and_no_other(tmp_path, bits, settings):
    own = factory_certificate(tmp_path / "own.pem", bits)
    twin = factory_certificate(tmp_path / "twin.pem", bits)
    assert fetch_https(serving(own, *settings), str(own)) == NOW
    assert "ca_file" in fetch_https(serving(twin, *settings), str(own))
    assert "ca_file" in fetch_https(serving(own, *settings), None)


def test_a_certificate_may_be_saved_as_der_or_by_notepad(site):
    own = factory_certificate(site.folder / "own.pem")
    (site.folder / "own.cer").write_bytes(ssl.PEM_cert_to_DER_cert(own.read_text()))
    (site.folder / "own.txt").write_text("depth=0\n" + own.read_text(), "utf-8-sig", newline="\r\n")
    with closing(HttpCamera(NOW, serving(own))) as camera:
        assert read(site, camera.url, ca_file="own.cer").status == "ok"
    assert fetch_https(serving(own), str(site.folder / "own.txt")) == NOW
    assert "cannot read certificates" in fetch_https(serving(own), str(site.folder / "own.key"))
