"""systemd's notify protocol. Outside systemd it does nothing."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_SLOW_USEC = 3600 * 10**6


def send(*fields: str) -> None:
    if path := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.settimeout(1)
            channel.sendto("\n".join(fields).encode(), "\0" + path[1:] if path[0] == "@" else path)


def watchdog_seconds() -> float | None:
    return int(os.environ.get("WATCHDOG_USEC", 0)) / 1e6 or None


@contextmanager
def slow_work() -> Iterator[None]:
    """Allow an hour, against both the start limit and the watchdog, for work that cannot report progress."""
    watchdog = os.environ.get("WATCHDOG_USEC")
    send(f"EXTEND_TIMEOUT_USEC={_SLOW_USEC}", *([f"WATCHDOG_USEC={_SLOW_USEC}"] if watchdog else []))
    try:
        yield
    finally:
        if watchdog:
            send(f"WATCHDOG_USEC={watchdog}")
