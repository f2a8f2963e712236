"""A camera's recent readings as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from edge.arrays import Array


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
    timed: bool = True
    """False if the clock was unsure, so that only the order of the readings means anything."""

    @classmethod
    def of(cls, rows: Sequence[Sequence[Any]], *, timed: bool = True) -> Series:
        """Each row is time, status, model and geometry as one text, coverage, in px, out px, and boom."""
        at, status, basis, *columns = zip(*rows, strict=True)
        coverage, inside, outside, boom = figures = np.array(columns, float)
        good = np.flatnonzero(~np.isnan(coverage)).tolist()
        change = next((n for n in reversed(good) if basis[n] != basis[good[-1]]), -1)
        figures[:, : change + 1] = np.nan
        fullest = int(np.nan_to_num(inside).argmax())
        per_pixel = coverage[fullest] / inside[fullest] if inside[fullest] > 0 else np.nan
        return cls(np.array(at), status, coverage, outside * per_pixel, boom, timed)

    @cached_property
    def good(self) -> Series:
        """The readings that have figures."""
        kept = ~np.isnan(self.coverage)
        figures = (column[kept] for column in (self.coverage, self.downstream, self.boom))
        coverage, downstream, boom = figures
        return Series(self.at[kept], ["ok"] * len(coverage), coverage, downstream, boom, self.timed)


def median(values: Array) -> float:
    """The upper median, which on arrays this small takes a tenth of the time of NumPy's."""
    return float(np.sort(values)[len(values) // 2])
