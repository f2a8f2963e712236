"""HTTP as cameras speak it. httpx2 handles logins and cookies, but its own parser refuses their mistakes."""

import http.client
import io
import re
import socket
from contextlib import suppress

import httpx2

from edge.capture.limits import PORTS
from edge.capture.tls import connect_tls

_CHUNK_BYTES = 1 << 16
_ERROR_PAGE_SECONDS = 1.0
_SOUND_LINE = re.compile(rb"[\w-]+:|[ \t]+\S|\r?\n|\Z")
"""A header with a name, its continuation, or the end of the headers."""


class Body:
    """What has arrived of an answer. It may end before or after its Content-Length."""

    def __init__(self, response: http.client.HTTPResponse, connection: socket.socket) -> None:
        self.data = bytearray()
        self.stated_length = response.length
        self._response = response
        self._socket = connection
        response.length = None

    def read_more(self, seconds: float | None = None) -> int:
        """The number of bytes added. It is 0 at the end, after an error, and after `seconds` of silence."""
        try:
            self._socket.settimeout(seconds)
            chunk = self._response.read1(_CHUNK_BYTES)
        except OSError, http.client.HTTPException:
            return 0
        self.data += chunk
        return len(chunk)


class CameraTransport(httpx2.BaseTransport):
    """Speaks to one camera. A 200 answer has its `Body` in `extensions["body"]`, and others have none."""

    def __init__(self, url: httpx2.URL, ca_file: str | None) -> None:
        self._host = url.host
        self._tls = url.scheme == "https"
        self._port = url.port or PORTS[url.scheme]
        self._ca_file = ca_file
        self._connection = http.client.HTTPConnection(self._host, self._port)
        self._connection.response_class = _LenientResponse
        self._unfinished: http.client.HTTPResponse | None = None
        self.has_answered = False

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        if self._unfinished:
            self.close()
        # Otherwise the connection stays open, as a Digest challenge may hold for that connection alone.
        connection = self._connection.sock = self._connection.sock or self._connect()
        self._connection.request("GET", request.url.raw_path.decode(), headers=_as_bytes(request.headers))
        response = self._unfinished = self._connection.getresponse()
        self.has_answered = True
        headers = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in response.getheaders()]
        if response.status == 200:
            return httpx2.Response(200, headers=headers, content=b"", extensions={"body": Body(response, connection)})
        self._skip_page(response, connection)
        return httpx2.Response(response.status, headers=headers, content=b"")

    def close(self) -> None:
        if self._unfinished:
            self._unfinished.close()
        self._unfinished = None
        self._connection.close()

    def _connect(self) -> socket.socket:
        if self._tls:
            return connect_tls(self._host, self._port, self._ca_file)
        return socket.create_connection((self._host, self._port))

    def _skip_page(self, response: http.client.HTTPResponse, connection: socket.socket) -> None:
        if response.will_close:
            return
        with suppress(OSError, http.client.HTTPException):
            connection.settimeout(_ERROR_PAGE_SECONDS)
            response.read(_CHUNK_BYTES)
            connection.settimeout(None)
            if response.isclosed():
                self._unfinished = None


class _HeaderReader(io.BufferedReader):
    """Leaves out the lines that are no header, at which the standard parser would stop."""

    in_headers = False

    def readline(self, size: int | None = -1, /) -> bytes:
        line = super().readline(size)
        while self.in_headers and not _SOUND_LINE.match(line := re.sub(rb"^([\w-]+) +:", rb"\1:", line)):
            line = super().readline(size)
        self.in_headers = bool(line.strip()) if self.in_headers else line.startswith(b"HTTP/")
        return line


class _LenientResponse(http.client.HTTPResponse):
    """Reads its headers through `_HeaderReader`."""

    def begin(self) -> None:
        self.fp = _HeaderReader(self.fp.detach())
        super().begin()


def _as_bytes(headers: httpx2.Headers) -> dict[str, bytes]:
    return {name.decode(): value for name, value in headers.raw}
