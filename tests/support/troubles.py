"""A link that fails, a clock that jumps and a disk that fills, for a real daemon."""

import resource
import select
import socket
import socketserver
import threading
from contextlib import suppress
from pathlib import Path

from tests.support.servers import LOOPBACK

YEAR = 365 * 86400


class Line(socketserver.ThreadingTCPServer):
    """A relay in front of the broker. It is "up", "down", or "silent": connected, but passing nothing."""

    daemon_threads = True

    def __init__(self, port, state="up"):
        super().__init__((LOOPBACK, 0), _Relay)
        self.target, self.state, self.epoch, self.passed = port, state, 0, []
        self.url = f"mqtt://{LOOPBACK}:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def set(self, state):
        self.epoch += state != "silent"  # Ends the connections that are open.
        self.state = state

    def close(self):
        self.set("down")
        self.shutdown()
        self.server_close()


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        line, epoch = self.server, self.server.epoch
        with suppress(OSError), socket.create_connection((LOOPBACK, line.target)) as broker:
            other = {self.request: broker, broker: self.request}
            for end in other:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while line.epoch == epoch and line.state != "down":
                for end in select.select(list(other), [], [], 0.05)[0]:
                    if not (data := end.recv(65536)):
                        return
                    if line.state == "up":
                        line.passed.append(len(data))
                        other[end].sendall(data)


class FakeClock:
    """libfaketime sets the wall clock of one process, and leaves the monotonic one alone."""

    def __init__(self, folder, offset=0):
        self._file = folder / "faketime"
        self.environment = {
            "LD_PRELOAD": str(next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))),
            "FAKETIME_TIMESTAMP_FILE": str(self._file),
            "FAKETIME_CACHE_DURATION": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "FAKETIME_FORCE_MONOTONIC_FIX": "0",
            "NO_FAKE_STAT": "1",
        }
        self.set(offset)

    def set(self, offset):
        scratch = self._file.with_suffix(".new")
        scratch.write_text(f"{offset:+.0f}\n")
        scratch.replace(self._file)


UNSYNCHRONISED = (
    "import edge.system.clock as c; c.kernel_synchronised = c.has_time_service = lambda: False; import edge.__main__"
)
"""The command, on a box with no time service: the test machine's own knows nothing of the fake clock."""


def fill_disk(process, full=True):
    """Every write that the process makes to a file fails, as on a full disk. This needs no root."""
    resource.prlimit(
        process.pid, resource.RLIMIT_FSIZE, (0 if full else resource.RLIM_INFINITY, resource.RLIM_INFINITY)
    )
