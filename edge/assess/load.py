"""Kilograms from area, by one site's own weighed extractions. There is no default factor."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean, variance
from typing import NamedTuple

import numpy as np

from edge.arrays import Array
from edge.config.units import HOUR

BEFORE, AFTER = 16 * HOUR, 16 * HOUR
"""Where a fall is looked for, around an extraction's time. That may be the weighing's, and a night may lie between."""
CONFIDENCE = 0.9
LEAST_WEIGHED = 6
_USUAL_SPREAD = 0.25
"""Counted as one more weighing, so that a few which happen to agree do not give too narrow a range."""
_WIDEST = 4.0
"""A fit is poor if the top of its range is over so many times the bottom."""
_FURTHEST = 2.0
"""Nothing is estimated for a mat over so many times the largest that was weighed."""
_LEAST_FALL = 0.03
_LONGEST_GAP = 2 * HOUR
_LONGEST_WORK = 16
"""Readings. A crew takes a mat out within so many."""


class Fall(NamedTuple):
    """How much coverage went, and the times of the last reading before that and the first after."""

    size: float
    start: float
    end: float


class Load(NamedTuple):
    """In kilograms."""

    likely: float
    least: float
    most: float


def largest_fall(at: Array, coverage: Array) -> Fall | None:
    """In good readings, oldest first. Each side is a median of three, so one wild reading is no fall.

    None if there is none, or if it was not seen whole.
    """
    if len(coverage) < 6:
        return None
    steady = np.median(np.lib.stride_tricks.sliding_window_view(coverage, 3), 1)
    falls = [steady[:-gap] - steady[gap:] for gap in range(3, min(_LONGEST_WORK, len(steady) - 1) + 1)]
    largest = max(float(own.max()) for own in falls)
    if largest < _LEAST_FALL:
        return None
    # The shortest stretch that holds nearly all of it, since a longer one also holds the ebb.
    gap, fall = next((gap, own) for gap, own in enumerate(falls, 3) if own.max() >= 0.9 * largest)
    first = int(fall.argmax())
    around = at[max(first - 2, 0) : first + gap + 4]
    if first < 2 or np.diff(around).max() > max(_LONGEST_GAP, 3 * float(np.median(np.diff(at)))):
        return None  # Part of it lay in the dark, with what came in overnight.
    return Fall(float(fall[first]), float(at[first + 2]), float(at[first + gap]))


@dataclass(frozen=True)
class LoadFit:
    """Weight in proportion to area, with an error that is a ratio, as a mat's depth and wetness are."""

    kg_when_covered: float
    margin: float
    """The range is the estimate divided and multiplied by this."""
    largest: float
    count: int

    @classmethod
    def of(cls, weighed: Sequence[tuple[float, float]]) -> LoadFit | None:
        """Each is the coverage that was removed, and its kilograms. None with too few, or while the fit is poor."""
        ratios = [math.log(kg / removed) for removed, kg in weighed]
        if len(ratios) < LEAST_WEIGHED:
            return None
        freedom = len(ratios) - 1
        spread = math.sqrt((freedom * variance(ratios) + _USUAL_SPREAD**2) / (freedom + 1))
        margin = math.exp(_student(freedom) * spread * math.sqrt(1 + 1 / len(ratios)))
        fit = cls(math.exp(fmean(ratios)), margin, max(removed for removed, _ in weighed), len(ratios))
        return fit if margin**2 <= _WIDEST else None

    def estimate(self, coverage: float) -> Load | None:
        likely = self.kg_when_covered * coverage
        return (
            Load(likely, likely / self.margin, likely * self.margin) if coverage <= _FURTHEST * self.largest else None
        )


def _student(freedom: int) -> float:
    """Student's t for CONFIDENCE, by its series. From five degrees of freedom it is right to a thousandth."""
    z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
    terms = (z**3 + z) / 4, (5 * z**5 + 16 * z**3 + 3 * z) / 96, (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384
    return z + sum(term / float(freedom**power) for power, term in enumerate(terms, 1))
