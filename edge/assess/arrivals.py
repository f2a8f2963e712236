"""When a drop folder's next upload is due, and whether it has gone silent. A camera may rest every night."""

from collections.abc import Sequence

import numpy as np

from edge.assess.alarms import LONGEST_NIGHT
from edge.assess.series import median
from edge.config.units import DAY, HOUR

SLOT = 600
_REMEMBERED = 450
_MISSED = 3
_OLDEST = 3 * DAY
"""A file that seems to have arrived longer ago was copied in with its own date."""


def with_arrival(known: tuple[float, ...], arrived_at: float | None, now: float) -> tuple[float, ...]:
    """The last arrival of every ten minutes, for three days or more. With none, the wait for one starts now."""
    if known and known[-1] > now + SLOT:  # They were noted by a clock that was ahead.
        known = tuple(at for at in known if at <= now)
    if arrived_at is None or not now - _OLDEST < arrived_at <= now + SLOT:
        return known or (round(now),)
    at = round(arrived_at)
    if known and at == known[-1]:
        return known
    if len(known) == 1 and at < known[0]:  # It was there before the wait began.
        return (at,)
    return tuple({at // SLOT: at for at in sorted([*known, at])}.values())[-_REMEMBERED:]


def next_arrival(arrivals: Sequence[float]) -> float:
    """The later of the usual spacing and what the same hours brought a day ago."""
    if len(arrivals) < 2:
        return max(arrivals, default=0.0)
    spacing = median(np.diff(arrivals))
    repeats = _again(arrivals, 1, after=min(spacing / 2, HOUR))
    return max(arrivals[-1] + spacing, repeats[0] if repeats else 0.0)


def is_silent(arrivals: Sequence[float], quiet: float, poll: float) -> bool:
    """Three uploads missed in hours that had them on the days before, or a silence longer than any so far.

    `quiet` is the time since the last arrival.
    """
    if quiet < max(_MISSED * poll, HOUR):
        return False
    if len(arrivals) < 2:
        return quiet > DAY + 2 * HOUR
    days = [repeats for repeats in (_again(arrivals, 1), _again(arrivals, 2)) if repeats]
    if days and all(sum(at < arrivals[-1] + quiet for at in repeats) >= _MISSED for repeats in days):
        return True
    spacings = np.diff(arrivals)
    return quiet > max(LONGEST_NIGHT, _MISSED * median(spacings), min(float(spacings.max()), DAY) + 2 * HOUR)


def keeps_coming_late(arrivals: Sequence[float], stale_since: float) -> bool:
    """Uploads have come for an hour, and none was recent: the camera's clock is wrong. An archive comes at once."""
    late = [at for at in arrivals if at > stale_since]
    return len(late) > _MISSED and late[-1] - late[0] >= HOUR


def _again(arrivals: Sequence[float], days: int, after: float = SLOT) -> list[float]:
    """The arrivals to come if those of `days` ago repeat. Empty if the record is not that old."""
    if arrivals[0] > arrivals[-1] - days * DAY + after:
        return []
    return [at + days * DAY for at in arrivals if at + days * DAY > arrivals[-1] + after]
