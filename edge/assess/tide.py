"""The tide in a camera's coverage: a mat spreads and packs twice a day with no trash coming or going."""

from dataclasses import dataclass

import numpy as np

from edge.arrays import Array
from edge.assess.series import median
from edge.config.units import DAY, HOUR

SEMIDIURNAL, DIURNAL = 12.42 * HOUR, 24.4 * HOUR
_LAG = 2 * HOUR
_LEAST_COVERAGE = 0.02
_LEAST_BENDS = 24
_MEMORY = 2.5 * DAY
"""Springs and neaps change the tide within days, so older readings count for less."""
_UNKNOWN = 0.12
"""The swing to allow for where the readings cannot show it yet."""


@dataclass(frozen=True)
class Tide:
    """Coverage is the mat's own, times 1 + cos * cos(phase) + sin * sin(phase). The phase is 0 at the epoch."""

    cos: float = 0.0
    sin: float = 0.0
    standard_error: float = _UNKNOWN
    """The standard error of each coefficient."""

    @property
    def swing(self) -> float:
        return float(np.hypot(self.cos, self.sin))

    def factor(self, at: Array) -> Array:
        return np.asarray((1 + waves(at, SEMIDIURNAL) @ (self.cos, self.sin)).clip(0.2))

    def leeway(self, at: Array) -> Array:
        """(n, 8): waves by which the true factor may differ from this one, each at its likely size."""
        twice_daily, days = waves(at, SEMIDIURNAL), (at - at.max())[:, None] / DAY
        return np.column_stack(
            [
                twice_daily * np.hypot(self.standard_error, 0.2 * self.swing),
                twice_daily * days * 0.1 * self.swing,
                waves(at, DIURNAL) * (0.1 * self.swing + 0.3 * self.standard_error),
                waves(at, SEMIDIURNAL / 2) * 0.3 * self.swing**2,
            ]
        )


def waves(at: Array, period: float) -> Array:
    """(n, 2): the cosine and the sine of each time's phase."""
    return np.exp(2j * np.pi / period * at)[:, None].view(float)


def fit_tide(at: Array, coverage: Array) -> Tide:
    """From how each reading bends away from those two hours either side, which a steady inflow does not cause."""
    usable = coverage > _LEAST_COVERAGE
    at, coverage = at[usable], coverage[usable]
    before, after = at.searchsorted(at - _LAG - 60), at.searchsorted(at + _LAG + 60) - 1
    middle = np.flatnonzero((at - at[before] > _LAG / 2) & (at[after] - at > _LAG / 2))
    if len(middle) < _LEAST_BENDS or at[-1] - at[0] < SEMIDIURNAL:
        return Tide()
    before, after = before[middle], after[middle]
    share = ((at[after] - at[middle]) / (at[after] - at[before]))[:, None]
    columns = np.column_stack([waves(at, SEMIDIURNAL), coverage])
    chord = share * columns[before] + (1 - share) * columns[after]
    shapes, bends = (columns[middle] - chord)[:, :2], np.log(coverage[middle] / chord[:, 2])
    # A thin mat is measured roughly, and doubles within hours.
    trust = np.exp((at[middle] - at[-1]) / _MEMORY) / (1 + (0.15 / coverage[before]) ** 2)
    tide = np.zeros(2)
    for _ in range(4):  # Storms, crews and glare bend it too, so large misses lose their weight.
        misses = np.abs(bends - shapes @ tide)
        spread = 1.48 * median(misses) + 1e-3
        weighted = shapes.T * (trust / (1 + (misses / (2.5 * spread)) ** 4) / spread**2)
        covariance = np.linalg.inv(weighted @ shapes + np.eye(2) / (3 * _UNKNOWN) ** 2)
        tide = covariance @ (weighted @ bends)
    standard_error = min(float(np.sqrt(covariance.trace())), _UNKNOWN)
    cos, sin = (tide * (tide @ tide) / (tide @ tide + 2 * standard_error**2)).tolist()
    return Tide(cos, sin, standard_error)
