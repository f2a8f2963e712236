"""The box's clock, and whether it can be trusted."""

import ctypes
import sys
import threading
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

RELEASED = 1_798_761_600
"""2027-01-01. A clock that reads earlier than this release is wrong."""
JUMP_SECONDS = 120
"""More than a free-running clock is ever slewed by, and less than any mistake that matters."""
AHEAD_SECONDS = 600
"""How far another device's clock may be ahead of ours, and still be believed."""
_LONGEST_OFF_SECONDS = 7 * 86400
"""A longer step from one run to the next is more likely a wrong clock than a box that was switched off."""
_TRIAL_SECONDS = 86400
"""With no time service, a clock that was set is believed once it has run this long with no further jump."""
_TIME_ERROR = 5
_TIME_SERVICES = ("/run/systemd/timesync", "/run/chrony", "/run/chronyd.pid", "/run/ntpd.pid")


@dataclass(frozen=True)
class Moment:
    """One look at the box's clocks."""

    wall: float
    sure: bool
    boot: str
    uptime: float
    steady: float | None = None
    """Like `wall`, but no jump moves it. It says how long things have been kept. None while the clock is unsure."""
    reckoned: float | None = None
    """While the clock is unsure: the last sure time, plus what has certainly passed since."""

    @property
    def booted_at(self) -> float:
        """Constant until someone sets the clock."""
        return self.wall - self.uptime

    @property
    def at_least(self) -> float:
        """The true time is no earlier than this."""
        if self.sure:
            return self.wall
        if self.wall < RELEASED:
            return self.reckoned or RELEASED
        return min(self.wall, self.reckoned or self.wall)


class Timing(NamedTuple):
    """How a picture's time ties to the box's own clocks. Each part is None where it is not known."""

    arrived_at: float | None = None
    """When it reached the box, by a sure clock."""
    boot: str | None = None
    uptime: float | None = None
    """When it was taken, in seconds since that boot."""

    @classmethod
    def live(cls, moment: Moment) -> Timing:
        return cls(moment.wall if moment.sure else None, moment.boot, moment.uptime)


class Clock:
    """Tells the time, and whether to trust it."""

    def __init__(self, last_sure: Moment | None = None, on_trial: tuple[Moment, Moment] | None = None) -> None:
        """The arguments are the attributes of the same names, from an earlier run."""
        self.last_sure = last_sure
        self.on_trial = on_trial
        """The first and the latest look at a clock that was set, on a box that has no time service to confirm it."""
        self._boot = _boot_id()
        self._lock = threading.Lock()

    def now(self) -> Moment:
        with self._lock:
            seen = Moment(time.time(), False, self._boot, uptime())
            if not self._is_sure(seen):
                return replace(seen, reckoned=self._reckon(seen))
            self.on_trial = None
            self.last_sure = replace(seen, sure=True, steady=self._steady(seen))
            return self.last_sure

    def _is_sure(self, seen: Moment) -> bool:
        last = self.last_sure
        if seen.wall < RELEASED:
            return False
        if kernel_synchronised():
            return True
        if last and last.boot == seen.boot and _follows(last, seen):
            return True
        if has_time_service():
            return False  # A time service restores the last saved time at boot, which only looks right.
        return last is None or _follows(last, seen) or self._passes_trial(seen)

    def _passes_trial(self, seen: Moment) -> bool:
        first = self.on_trial[0] if self.on_trial and _follows(self.on_trial[1], seen) else seen
        self.on_trial = first, seen
        return seen.wall - first.wall >= _TRIAL_SECONDS

    def _steady(self, seen: Moment) -> float:
        last = self.last_sure
        if last is None:
            return seen.wall
        passed = seen.uptime - last.uptime if last.boot == seen.boot else seen.wall - last.wall
        return (last.steady or last.wall) + (passed if 0 <= passed <= _LONGEST_OFF_SECONDS else 0)

    def _reckon(self, seen: Moment) -> float | None:
        last = self.last_sure
        if last is None:
            return None
        return last.wall + seen.uptime - (last.uptime if last.boot == seen.boot else 0)


def _follows(earlier: Moment, later: Moment) -> bool:
    """Whether the clock may simply have run on from one to the other."""
    if earlier.boot == later.boot:
        return abs(later.booted_at - earlier.booted_at) < JUMP_SECONDS
    return 0 <= later.wall - earlier.wall <= _LONGEST_OFF_SECONDS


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
