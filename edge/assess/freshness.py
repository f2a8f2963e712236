"""How old a reading is, by every clock that can tell, and how old it may be."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

from edge.assess.arrivals import SLOT, next_arrival
from edge.assess.history import History, Received
from edge.assess.series import times_of
from edge.config.capture_times import next_capture
from edge.config.schema import CameraConfig
from edge.config.units import DAY, HOUR
from edge.reading import parse_time
from edge.system.clock import AHEAD_SECONDS, Moment

_LEAST_GRACE, _MOST_GRACE = 300, HOUR
_LEAST_GAPS, _GAPS = 3, 5
"""How many of the last gaps between readings make a usual spacing."""


class Age(NamedTuple):
    """The time since a picture was taken."""

    seconds: float
    proven: bool
    """If not, it is at least that old, and may be any age."""


def age_of(received: Received, now: Moment) -> Age:
    """Where the wall clock and the monotonic one differ, the greater age counts."""
    reading, timing = received.reading, received.timing
    ages = [Age(0.0, False)]
    if timing.boot == now.boot and timing.uptime is not None:
        ages.append(Age(now.uptime - timing.uptime, True))
    if reading.time_sure or timing.arrived_at is not None:
        by_date = now.at_least - parse_time(reading.captured_at)
        checked = reading.time_sure and timing.arrived_at is not None  # A sure clock saw it arrive.
        ages.append(Age(by_date, checked and now.sure and by_date > -AHEAD_SECONDS))
    proven = any(age.proven for age in ages)
    if not proven and timing.boot != now.boot:
        ages.append(Age(now.uptime, False))
    return Age(max(age.seconds for age in ages), proven)


def recent_for(spacing: float) -> float:
    """How long a reading counts as recent, for a camera with this usual time between readings."""
    return max(HOUR, min(spacing, DAY) + min(spacing, _MOST_GRACE))


def grace_for(wait: float) -> float:
    """How late a reading may be, if it was due after this wait."""
    return min(max(wait, _LEAST_GRACE), _MOST_GRACE)


def usual_spacing(history: History, camera: CameraConfig) -> float:
    """A drop folder's `every` is only how often it is looked at, so its pictures' own times count too."""
    if not (camera.drop_folder and history.newest and history.newest.reading.time_sure):
        return camera.every
    gaps = _last_gaps(times_of(history.rows))
    return max(camera.every, median_low(gaps) if len(gaps) >= _LEAST_GAPS else 0)


def overdue_after(history: History, camera: CameraConfig, taken_at: float, spacing: float) -> float:
    """The age at which the newest reading should have had a successor. Hours of rest are allowed for."""
    if not camera.drop_folder:
        wait = next_capture(camera, taken_at) - taken_at
        return wait + grace_for(max(wait, spacing))
    arrivals = history.memory.arrivals
    habit = next_arrival(arrivals) - arrivals[-1] if arrivals else 0
    wait = next_capture(camera, taken_at + min(max(habit, spacing), DAY) - camera.every) - taken_at
    return max(wait + grace_for(wait), recent_for(spacing))


def _last_gaps(times: Sequence[float]) -> list[float]:
    """A burst of pictures counts as one."""
    kept: list[float] = []
    for at in reversed(times):
        if not kept or kept[-1] - at >= SLOT / 2:
            kept.append(at)
        if len(kept) > _GAPS:
            break
    return [later - earlier for later, earlier in pairwise(kept)]
