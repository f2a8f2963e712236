"""A fresh picture from an HTTP camera: a still, or one frame of an MJPEG stream."""

import http.client
import time
from collections.abc import Iterator
from itertools import islice

import httpx2

from edge.capture.http_transport import Body, CameraTransport
from edge.capture.jpeg_layout import SIGNATURE, end_of_picture
from edge.capture.limits import CANNOT_CONNECT, MAX_IMAGE_BYTES, Unreachable

_MAX_REQUESTS = 8
_HEADERS = {"Cache-Control": "no-cache", "Accept-Encoding": "identity"}
_BUSY = (429, 503)
_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 2.0
_SPARE_SECONDS = 1.0
"""Left before the deadline, to report in."""
_LINGER_SECONDS = 1.0
"""How long to read what is not needed, or what may never come."""
_ESP32_BUFFERS = 2
"""An ESP32 fills its frame buffers after a request, and serves them at the next. Its examples use up to two."""
_STREAM_PAUSE_SECONDS = 3.0
"""A stream that is silent for this long after a frame is a slow one, and that frame is its newest."""
_END_MARKER = b"\xff\xd9"


def fetch_snapshot(url: str, username: str | None, password: str | None, ca_file: str | None, deadline: float) -> bytes:
    """`deadline` is on the monotonic clock."""
    try:
        camera = _HttpCamera(httpx2.URL(url), username, password or "", ca_file)
        return _fresh_picture(camera, deadline)
    except (httpx2.HTTPError, httpx2.InvalidURL, http.client.HTTPException) as error:
        raise Unreachable(f"its answer broke off or made no sense ({type(error).__name__})") from None
    except OSError:
        raise Unreachable(CANNOT_CONNECT) from None


class _Busy(Unreachable):
    """The camera keeps saying so."""


class _HttpCamera:
    """Asks for one URL, through the camera's login, its redirects and its busy spells."""

    def __init__(self, url: httpx2.URL, username: str | None, password: str, ca_file: str | None) -> None:
        self._url = url
        self._login = (username, password) if username else None
        self._auth: httpx2.Auth | None = None
        self._transport = CameraTransport(url, ca_file)
        self._client = httpx2.Client(transport=self._transport, trust_env=False, headers=_HEADERS)

    def ask(self, deadline: float) -> httpx2.Response:
        """A 200 answer, whose body is still to be read."""
        pause = _FIRST_PAUSE_SECONDS
        while (response := self._try()) is None or response.status_code in _BUSY:
            stated = response.headers.get("Retry-After", "") if response else ""
            wait = max(pause, int(stated[:6])) if stated.isdecimal() else pause
            if time.monotonic() + wait > deadline - _SPARE_SECONDS:
                if response is None:
                    raise Unreachable("it answered, but now drops every connection; check its power and link")
                raise _Busy(f"it is busy, and answers HTTP {response.status_code}; close its other viewers")
            time.sleep(wait)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
        if response.status_code != 200:
            fix = "username and password" if response.status_code in (401, 403) else "the URL's path"
            raise Unreachable(f"it answers HTTP {response.status_code}; check {fix}")
        return response

    def _try(self) -> httpx2.Response | None:
        """None if a camera that has just answered drops the connection. Some serve one client at a time."""
        try:
            return self._follow()
        except ConnectionError:
            if not self._transport.has_answered:
                raise
            self._transport.close()
            return None

    def _follow(self) -> httpx2.Response:
        url = self._url
        for _ in range(_MAX_REQUESTS):
            response = self._client.get(url, auth=self._auth)
            if response.status_code == 401 and self._login and not self._auth:
                # Basic shows the password to the network, so it is sent only when Digest is not offered.
                digest = "digest" in response.headers.get("WWW-Authenticate", "").lower()
                self._auth = (httpx2.DigestAuth if digest else httpx2.BasicAuth)(*self._login)
            elif response.next_request:
                target = response.next_request.url
                if (target.scheme, target.host, target.port) != (url.scheme, url.host, url.port):
                    raise Unreachable("it redirects to another host, port or scheme; put that one in source")
                url = target
            else:
                return response
        raise Unreachable("it redirects in a loop")


def _fresh_picture(camera: _HttpCamera, deadline: float) -> bytes:
    """Nothing shows that a still was taken at the previous request, so the first is never used if time allows."""
    started = time.monotonic()
    response = camera.ask(deadline)
    if response.headers.get("Content-Type", "").lower().startswith("multipart/"):
        frames = list(islice(_stream_frames(response.extensions["body"]), _ESP32_BUFFERS + 1))
        if not frames:
            raise Unreachable("its stream holds no whole JPEG; use the camera's snapshot or RTSP URL")
        return frames[-1]
    answer_seconds = time.monotonic() - started
    stale = _ESP32_BUFFERS if "X-Timestamp" in response.headers else 1  # That header is in Espressif's firmware.
    for _ in range(stale):
        if time.monotonic() + 2 * answer_seconds > deadline:  # So slow a camera has no picture lying ready.
            break
        earlier = _still(response.extensions["body"], until=time.monotonic() + _LINGER_SECONDS)
        try:
            response = camera.ask(deadline)
        except _Busy:  # It limits how often it takes a picture, so it does take one when asked.
            if end_of_picture(earlier):
                return earlier
            raise
    return _still(response.extensions["body"])


def _still(body: Body, until: float | None = None) -> bytes:
    """A JPEG ends at its end marker, whatever Content-Length says. The decoder judges what arrived."""
    while len(body.data) <= MAX_IMAGE_BYTES and (until is None or time.monotonic() < until):
        all_stated = body.stated_length is not None and len(body.data) >= body.stated_length
        if all_stated and not _is_jpeg(body):
            break
        added = body.read_more(_LINGER_SECONDS if all_stated or until else None)
        if not added or (_is_jpeg(body) and _END_MARKER in body.data[-added - 1 :] and end_of_picture(body.data)):
            break
    return bytes(body.data.lstrip(b"\r\n"))


def _is_jpeg(body: Body) -> bool:
    return body.data[:16].lstrip(b"\r\n").startswith(SIGNATURE)


def _stream_frames(body: Body) -> Iterator[bytes]:
    """Found by their own markers: cameras get the boundaries and lengths of the parts wrong in many ways."""
    patience = None
    while len(body.data) <= MAX_IMAGE_BYTES and (added := body.read_more(patience)):
        if _END_MARKER not in body.data[-added - 1 :]:
            continue
        while (start := body.data.find(SIGNATURE)) >= 0 and (length := end_of_picture(body.data[start:])):
            yield bytes(body.data[start : start + length])
            del body.data[: start + length]
            patience = _STREAM_PAUSE_SECONDS
