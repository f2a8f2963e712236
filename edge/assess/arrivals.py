"""When a drop folder's next upload is due, and whether it has gone silent. A camera may rest every night."""

from collections.abc import Iterable, Sequence

import numpy as np

from edge.assess.alarms import LONGEST_NIGHT
from edge.assess.series import median
from edge.config.units import DAY, HOUR

_SLOT = 600
_REMEMBERED = 450
_MISSED = 3


def with_arrivals(known: Sequence[float], new: Iterable[float]) -> list[float]:
    """The last arrival of every ten minutes, for three days or more."""
    return list({at // _SLOT: at for at in sorted([*known, *new])}.values())[-_REMEMBERED:]


def next_arrival(arrivals: Sequence[float]) -> float:
    """The later of the usual spacing and what the same hours brought a day ago."""
    if len(arrivals) < 2:
        return max(arrivals, default=0.0)
    spacing = median(np.diff(arrivals))
    repeats = _again(arrivals, 1, after=min(spacing / 2, HOUR))
    return max(arrivals[-1] + spacing, repeats[0] if repeats else 0.0)


def is_silent(arrivals: Sequence[float], now: float, poll: float) -> bool:
    """Three uploads missed in hours that had them on the days before, or a silence longer than any so far."""
    quiet = now - arrivals[-1]
    if quiet < max(_MISSED * poll, HOUR):
        return False
    days = [repeats for repeats in (_again(arrivals, 1), _again(arrivals, 2)) if repeats]
    if days and all(sum(at < now for at in repeats) >= _MISSED for repeats in days):
        return True
    spacings = np.diff(arrivals)
    if not len(spacings):
        return quiet > DAY + 2 * HOUR
    return quiet > max(LONGEST_NIGHT, _MISSED * median(spacings), min(float(spacings.max()), DAY) + 2 * HOUR)


def _again(arrivals: Sequence[float], days: int, after: float = _SLOT) -> list[float]:
    """The arrivals to come if those of `days` ago repeat. Empty if the record is not that old."""
    if arrivals[0] > arrivals[-1] - days * DAY + after:
        return []
    return [at + days * DAY for at in arrivals if at + days * DAY > arrivals[-1] + after]
