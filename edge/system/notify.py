"""systemd's notify protocol. Outside systemd it does nothing."""

import math
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_LONGEST_WORK_SECONDS = 3600
_REPORT_SECONDS = 10.0
_EXTENSION_USEC = 300 * 10**6
"""Enough for the rest of a start, or of a wake-up, after the slow work ends."""
_LEAST_BUSY_SHARE = 0.02
"""Of one core. Work that uses less is stuck."""


def send(*fields: str) -> None:
    if path := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.settimeout(1)
            channel.sendto("\n".join(fields).encode(), "\0" + path[1:] if path[0] == "@" else path)


def watchdog_seconds() -> float | None:
    return int(os.environ.get("WATCHDOG_USEC", 0)) / 1e6 or None


@contextmanager
def slow_work() -> Iterator[None]:
    """Holds off the start limit and the watchdog while this process computes, for up to an hour.

    systemd never takes an extension back, so they are small, and quick work asks for none.
    """
    done = threading.Event()
    if "NOTIFY_SOCKET" in os.environ:
        threading.Thread(target=_ask_for_time, args=(done,), name="slow work", daemon=True).start()
    try:
        yield
    finally:
        done.set()


def _ask_for_time(done: threading.Event) -> None:
    interval = min(_REPORT_SECONDS, (watchdog_seconds() or math.inf) / 4)
    limit = time.monotonic() + _LONGEST_WORK_SECONDS
    used = time.process_time()
    while not done.wait(interval) and time.monotonic() < limit:
        before = used
        used = time.process_time()
        if used - before >= _LEAST_BUSY_SHARE * interval:
            send(f"EXTEND_TIMEOUT_USEC={_EXTENSION_USEC}", "WATCHDOG=1")
