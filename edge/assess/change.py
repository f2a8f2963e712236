"""What the last two readings show against the hours before them. One reading alone may be glare.

Sizes are shares of `full_at`, unless they are said to be of the mat.
"""

from dataclasses import dataclass

import numpy as np

from edge.arrays import Array
from edge.assess.series import Series, median
from edge.assess.sign import Sign, sign
from edge.assess.tide import Tide
from edge.assess.trend import FLOOR, LEAST_READINGS, steadied
from edge.config.units import HOUR

_SUDDEN = 2 * HOUR
"""A surge, an extraction or a breach takes less than this. A tide takes six hours."""
_WILD = 0.15
"""An earlier reading this far from its neighbours, as a share of the mat, is left out."""
_LEAST_RISE = 0.1
_LEAST_FALL = 0.12
_EMPTIED_OF_MAT, _SETTLED_OF_MAT, _SETTLED = 0.45, 0.2, 0.05
_LEAKED_OF_MAT = 0.15
_ESCAPED_OF_FALL, _LEAST_ESCAPED, _NONE_ESCAPED = 0.1, 0.02, 0.01
_INFLOW_MARGIN, _INFLOW_MARGIN_OVERNIGHT = 1.2, 2.0


@dataclass(frozen=True, eq=False)
class Change:
    """Each array has a value for every earlier reading that is compared, oldest first."""

    full_at: float
    low: float
    high: float
    """The last two readings of the mat."""
    before: Array
    elapsed: Array
    slack: Array
    """What noise, and a tide that is not well known, can do in that time."""
    inflow: Array
    """What the usual inflow brings in that time."""
    downstream_before: Array
    downstream_now: float
    readings: int

    @classmethod
    def of(cls, good: Series, mat: Array, tide: Tide, noise: float, full_at: float) -> Change | None:
        """`mat` is coverage with the tide taken out. None if there is nothing sound to compare with."""
        at = good.at
        # The window opens two hours back, or with the last readings before a night.
        start = max(min(int(at.searchsorted(at[-2] - _SUDDEN)), len(at) - 7), 0)
        smooth = steadied(mat)
        smooth[0] = median(mat[:3])  # The first reading of all has no neighbours to vouch for it.
        earlier = np.arange(max(start - 2, 0), len(at) - 2)
        earlier = earlier[np.abs(mat - smooth)[earlier] < _WILD * (smooth[earlier] + FLOOR)]
        if not len(earlier):
            return None
        elapsed = at[-1] - at[earlier]
        unknown_tide = (2.5 * tide.standard_error + 0.3 * tide.swing) * np.minimum(elapsed / _SUDDEN, 2)
        return cls(
            full_at=full_at,
            low=mat[-2:].min(),
            high=mat[-2:].max(),
            before=smooth[earlier],
            elapsed=elapsed,
            slack=np.hypot(3 * noise, unknown_tide) * (smooth[earlier] + FLOOR),
            inflow=_usual_rate(at, mat) * elapsed,
            downstream_before=good.downstream[earlier],
            downstream_now=good.downstream[-2:].min(),
            readings=len(mat),
        )

    def surge(self) -> Sign:
        """Both readings are well above what inflow, tide and noise explain."""
        margin = np.where(self.elapsed > 2 * _SUDDEN, _INFLOW_MARGIN_OVERNIGHT, _INFLOW_MARGIN)
        excess = (self.low - self.before - self.inflow * margin - self.slack).max()
        return sign(
            raised=self.readings >= LEAST_READINGS and excess > _LEAST_RISE * self.full_at,
            cleared=excess + self.high - self.low < 0,
        )

    def emptied(self) -> Sign:
        """About half of the mat has gone."""
        since, fall = self._greatest_fall()
        most = self.before.max()
        return sign(
            raised=fall > max(_LEAST_FALL * self.full_at, _EMPTIED_OF_MAT * self.before[since]),
            cleared=most - self.low < max(_SETTLED_OF_MAT * most, _SETTLED * self.full_at),
        )

    def leak(self) -> Sign:
        """The mat drops while the trash downstream rises."""
        since, fall = self._greatest_fall()
        fell = fall > _LEAST_FALL * self.full_at
        escaped = self.downstream_now - median(self.downstream_before[: since + 1])  # NaN with no barrier.
        shows_downstream = escaped > max(_ESCAPED_OF_FALL * fall, _LEAST_ESCAPED * self.full_at)
        return sign(
            raised=fell and fall > _LEAKED_OF_MAT * self.before[since] and shows_downstream,
            cleared=not fell or not escaped > _NONE_ESCAPED * self.full_at,
        )

    def _greatest_fall(self) -> tuple[int, float]:
        """The index of the earlier reading from which the mat has fallen most, and by how much."""
        fall = self.before - self.high - 0.5 * self.slack
        fall += np.minimum(self.inflow, 2 * fall.clip(0))  # An extraction at dusk has filled in a little by dawn.
        since = int(fall.argmax())
        return since, float(fall[since])


def _usual_rate(at: Array, mat: Array) -> float:
    """Per second, before the last two readings."""
    lag = min(8, len(mat) // 3)
    if len(mat) < lag + 3:
        return 0.0
    return max(median((mat[lag:-2] - mat[: -lag - 2]) / np.maximum(at[lag:-2] - at[: -lag - 2], 1e-3)), 0.0)
