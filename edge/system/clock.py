"""The box's clock, and whether it can be trusted."""

import ctypes
import sys
import threading
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

RELEASED = 1_798_761_600
"""2027-01-01. A clock that reads earlier than this release is wrong."""
JUMP_SECONDS = 120
"""More than a free-running clock is ever slewed by, and less than any mistake that matters."""
_TIME_ERROR = 5
_TIME_SERVICES = ("/run/systemd/timesync", "/run/chrony", "/run/chronyd.pid", "/run/ntpd.pid")


@dataclass(frozen=True)
class Moment:
    wall: float
    sure: bool
    boot: str
    uptime: float

    @property
    def booted_at(self) -> float:
        """Constant until someone sets the clock."""
        return self.wall - self.uptime


class Clock:
    def __init__(self, last_sure: Moment | None = None) -> None:
        """`last_sure` is the latest trusted moment of an earlier run."""
        self._last_sure, self._boot, self._lock = last_sure, _boot_id(), threading.Lock()

    def now(self) -> Moment:
        with self._lock:
            wall, since_boot = time.time(), uptime()
            moment = Moment(wall, self._is_sure(wall, since_boot), self._boot, since_boot)
            if moment.sure:
                self._last_sure = moment
            return moment

    def _is_sure(self, wall: float, since_boot: float) -> bool:
        last = self._last_sure
        if wall < RELEASED:
            return False
        if kernel_synchronised():
            return True
        if last and last.boot == self._boot:  # It was right earlier, and still is unless it was set since.
            return abs(wall - since_boot - last.booted_at) < JUMP_SECONDS
        if has_time_service():
            return False  # A time service restores the last saved time at boot, which only looks right.
        return last is None or wall >= last.wall


def uptime() -> float:
    """Seconds since boot, counting suspension. Setting the clock does not move it."""
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


def has_time_service() -> bool:
    return any(Path(path).exists() for path in _TIME_SERVICES)


def kernel_synchronised() -> bool:
    """Whether a time service has told the kernel that the clock is right. A zeroed request only reads."""
    if sys.platform != "linux":
        return False
    return bool(0 <= ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(512)) < _TIME_ERROR)


def _boot_id() -> str:
    with suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return str(uuid.uuid4())
