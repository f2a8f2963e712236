"""A camera's recent readings as arrays."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from edge.arrays import Array
from edge.config.units import DAY, HOUR

LATE = HOUR
"""An upload that is this old when it arrives is late, or else its camera's clock is wrong."""
_LONGEST_GAP = 2 * DAY
"""What came before a longer gap, such as an archive, says nothing of the mat that is there now."""


class Row(NamedTuple):
    """What the assessor needs of one reading. For speed, the store gives plain tuples in this order."""

    at: float
    id: str
    order: int
    """Grows with each reading that is stored."""
    arrived_at: float | None
    time_sure: bool
    status: str
    basis: str | None
    """The model and the geometry, as one text."""
    coverage: float | None
    in_system_px: float | None
    out_system_px: float | None
    barrier_visible: float | None


@dataclass(frozen=True, eq=False)
class Series:
    """Oldest first. A figure is NaN unless it was measured with the newest model and geometry."""

    at: Array
    """Seconds since the epoch."""
    status: Sequence[str]
    coverage: Array
    downstream: Array
    """Trash past the barrier, in the units of `coverage`."""
    boom: Array
    basis: str | None
    timed: bool
    """False if the clock was unsure, so that only the order of the readings means anything."""

    @classmethod
    def of(cls, rows: Sequence[Row], *, timed: bool = True) -> Series:
        at = np.array(times_of(rows))
        gaps = np.flatnonzero(np.diff(at) > _LONGEST_GAP)
        start = gaps[-1] + 1 if timed and len(gaps) else 0
        _, _, _, _, _, status, bases, *columns = zip(*rows[start:], strict=True)
        coverage, inside, outside, boom = figures = np.array(columns, float)
        good = np.flatnonzero(~np.isnan(coverage)).tolist()
        basis = bases[good[-1]] if good else None
        change = next((n for n in reversed(good) if bases[n] != basis), -1)
        figures[:, : change + 1] = np.nan
        fullest = int(np.nan_to_num(inside).argmax())
        per_pixel = coverage[fullest] / inside[fullest] if inside[fullest] > 0 else np.nan
        return cls(at[start:], status, coverage, outside * per_pixel, boom, basis, timed)

    @cached_property
    def good(self) -> Series:
        """The readings that have figures."""
        kept = ~np.isnan(self.coverage)
        at, coverage, downstream, boom = (row[kept] for row in (self.at, self.coverage, self.downstream, self.boom))
        return Series(at, ["ok"] * len(at), coverage, downstream, boom, self.basis, self.timed)


def without_backdated(rows: Sequence[Row]) -> list[Row]:
    """Leaves out uploads that came long after their date, and behind newer ones. They may show any time at all."""
    kept = []
    first_newer = math.inf
    for row in reversed(rows):
        at, _, order, arrived_at = row[:4]
        if order < first_newer:
            first_newer = order
        elif arrived_at is not None and arrived_at - at > LATE:
            continue
        kept.append(row)
    return kept[::-1]


def times_of(rows: Sequence[Row]) -> list[float]:
    return [row[0] for row in rows]


def median(values: Array) -> float:
    """The upper median, which on arrays this small takes a tenth of the time of NumPy's."""
    return float(np.sort(values)[len(values) // 2])
