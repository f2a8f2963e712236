"""A frame from an RTSP camera: over TCP, TLS or, if it offers nothing else, UDP."""

import logging
from collections.abc import Callable
from urllib.parse import urlsplit

import av
from av.container import InputContainer
from av.error import ConnectionRefusedError as Refused
from av.error import HTTPForbiddenError, HTTPNotFoundError, HTTPUnauthorizedError

from edge.capture.limits import CANNOT_CONNECT, PORTS, Unreachable
from edge.capture.stream import first_whole_frame

_OPTIONS = {"allowed_media_types": "video", "probesize": "32", "analyzeduration": "0", "fpsprobesize": "0"}
_TCP = {"rtsp_transport": "tcp"}
_UDP = {"rtsp_transport": "udp", "buffer_size": "4000000"}  # A key frame comes as one burst.
# Asking again would not help, and cameras lock an account after a few wrong logins.
_FINAL_ERRORS = (Refused, HTTPUnauthorizedError, HTTPForbiddenError, HTTPNotFoundError)


class _FfmpegLog(logging.Handler):
    """FFmpeg tells of redirects and lost packets only in its log."""

    def __init__(self, on_redirect: Callable[[], object]) -> None:
        super().__init__()
        self._on_redirect = on_redirect
        self.losses = 0
        av.logging.set_level(av.logging.INFO)
        av.logging.set_skip_repeated(False)
        logger = logging.getLogger("libav")
        logger.setLevel(logging.INFO)
        logger.addHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if "Redirecting" in message:
            self._on_redirect()
        if "RTP: missed" in message or "bad cseq" in message:
            self.losses += 1


def grab_rtsp(url: str, ca_file: str | None, on_redirect: Callable[[], object]) -> bytes:
    """Connect, take one whole frame, and close: a stream held open gives frames that are seconds old.

    FFmpeg follows a redirect to any host, so `on_redirect` must end the process.
    """
    log = _FfmpegLog(on_redirect)
    try:
        with _open_secure(url, ca_file) if url.startswith("rtsps") else _open_plain(url) as container:
            return first_whole_frame(container, losses=lambda: log.losses)
    except av.FFmpegError as error:
        raise Unreachable(f"{error.strerror}; check its address, login, power and link") from None


def _open_plain(url: str) -> InputContainer:
    try:
        return av.open(url, format="rtsp", options=_OPTIONS | _TCP)
    except _FINAL_ERRORS:
        raise
    except av.FFmpegError:  # Servers refuse TCP in several ways, and not only with status 461.
        return av.open(url, format="rtsp", options=_OPTIONS | _UDP)


def _open_secure(url: str, ca_file: str | None) -> InputContainer:
    """Never over UDP, which would carry the video outside TLS."""
    from edge.capture.tls import connect_tls  # OpenSSL costs memory in each capture.
    from edge.capture.tunnel import LOOPBACK, open_tunnel

    parts = urlsplit(url)
    try:
        port = open_tunnel(connect_tls(parts.hostname or "", parts.port or PORTS["rtsps"], ca_file))
    except OSError:
        raise Unreachable(CANNOT_CONNECT) from None
    login, at, _ = parts.netloc.rpartition("@")
    local = parts._replace(scheme="rtsp", netloc=f"{login}{at}{LOOPBACK}:{port}")
    return av.open(local.geturl(), format="rtsp", options=_OPTIONS | _TCP)
