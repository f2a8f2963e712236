"""How many capture processes run at once. Each holds its libraries and a frame, which a small box feels."""

import socket
import threading
import time
import weakref
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

from edge.capture.limits import PORTS
from edge.config.addresses import Address

_POLL_SECONDS = 0.2


class Slots:
    """Turns for the cameras of one kind. Those that timed out last time share half, so they cannot block the rest."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.cameras: weakref.WeakSet[object] = weakref.WeakSet()
        self.readers = ThreadPoolExecutor(count, "capture")
        """Frames are read on these few threads: the C library keeps a freed frame's memory for its thread."""
        self._all = threading.Semaphore(count)
        self._for_failing = threading.Semaphore(count // 2)

    @property
    def contended(self) -> bool:
        return len(self.cameras) > self.count

    @contextmanager
    def turn(self, stopped: threading.Event, *, failing: bool) -> Iterator[None]:
        """Raises InterruptedError once `stopped` is set."""
        with ExitStack() as held:
            for semaphore in (self._for_failing, self._all) if failing else (self._all,):
                while not semaphore.acquire(timeout=_POLL_SECONDS):
                    if stopped.is_set():
                        raise InterruptedError("the capture was stopped")
                held.callback(semaphore.release)
            yield


STREAMS = Slots(3)
"""A process that decodes 1080p peaks at about 45 MB."""
SNAPSHOTS = Slots(8)


def await_answer(address: Address, seconds: float) -> None:
    """Waits for a sign of life without taking a slot. Raises TimeoutError, or another OSError."""
    deadline = time.monotonic() + seconds
    with socket.create_connection((address.host, address.port or PORTS[address.scheme]), seconds) as connection:
        if address.scheme == "rtsp":
            connection.settimeout(max(deadline - time.monotonic(), _POLL_SECONDS))
            with suppress(ConnectionError):  # Hanging up is a sign of life too.
                connection.sendall(f"OPTIONS {address.url()} RTSP/1.0\r\nCSeq: 1\r\n\r\n".encode())
                connection.recv(1 << 12)
