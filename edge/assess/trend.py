"""How fast the mat grows, and when it will reach `full_at`."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edge.arrays import Array
from edge.assess.series import median
from edge.assess.tide import Tide
from edge.config.units import DAY, HOUR

LEAST_READINGS = 6
FARTHEST = 30 * DAY
FLOOR = 0.1
"""Noise grows with coverage, but is never less than at this much."""
_LEAST_NOISE = 0.003
_STILL_PER_HOUR = 0.004
"""A rate that may be zero is reported only if it is known this well."""
_DRIFT = 0.15
"""The share by which a steady inflow may yet change, which widens the range."""


class Eta(NamedTuple):
    """Seconds since the epoch."""

    likely: float
    earliest: float
    latest: float | None
    """None if it may take longer than FARTHEST."""


@dataclass(frozen=True)
class Trend:
    """A line through coverage at mean tide. Rates are per hour, and each error is a standard error."""

    at: float
    coverage: float
    coverage_error: float
    rate: float
    rate_error: float
    swing: float
    """The share by which the tide lifts coverage above the line."""

    @property
    def filling(self) -> bool:
        return self.rate > 2 * self.rate_error and self.rate * FARTHEST / HOUR > 0.05

    def reaches(self, full_at: float) -> Eta | None:
        """The range allows for the fit, a changing inflow, and a tide that lifts coverage early."""
        if not self.filling:
            return None
        slack = float(np.hypot(2 * self.rate_error, _DRIFT * self.rate))

        def when(target: float, rate: float) -> float:
            return self.at + HOUR * max(target - self.coverage, 0) / max(rate, 1e-9)

        likely = when(full_at, self.rate)
        earliest = when(full_at / (1 + self.swing) - 2 * self.coverage_error, self.rate + slack)
        latest = when(full_at + 2 * self.coverage_error, self.rate - slack)
        horizon = self.at + FARTHEST
        return Eta(likely, earliest, latest if latest < horizon else None) if likely < horizon else None


def noise_of(mat: Array) -> float:
    """A reading's standard error, as a share of its coverage plus FLOOR."""
    if len(mat) < LEAST_READINGS:
        return _LEAST_NOISE
    lag = 1 if len(mat) < 20 else 2  # Neighbours share some of their error.
    bends = np.abs(mat[2 * lag :] - 2 * mat[lag:-lag] + mat[: -2 * lag]) / (mat[lag:-lag] + FLOOR)
    return max(1.48 * median(bends) / 6**0.5, _LEAST_NOISE)


def steadied(values: Array) -> Array:
    """A running median of five, narrowing to the readings themselves at the ends."""
    smooth = values.copy()
    for width in (3, 5):
        if (count := len(values) - width + 1) > 0:
            windows = np.sort([values[shift : shift + count] for shift in range(width)], axis=0)
            smooth[width // 2 : width // 2 + count] = windows[width // 2]
    return smooth


def fit_trend(at: Array, mat: Array, tide: Tide, noise: float) -> Trend | None:
    """`mat` is coverage with `tide` taken out. None if the readings cannot tell.

    Lines are fitted to ever longer stretches back from the newest reading, each with leeway for the tide that
    is left. The longest is taken that still agrees with the shorter ones, so it ends at a storm or an extraction.
    """
    if len(mat) < LEAST_READINGS:
        return None
    smooth = steadied(mat)
    step = median(np.diff(mat[-LEAST_READINGS:]))
    error = noise * (smooth + FLOOR)
    sound = np.abs(mat - smooth) < 4 * error
    sound[-1] = min(abs(mat[-1] - mat[-back - 1] - back * step) for back in (1, 2)) < 6 * error[-2] + abs(step)
    newest, kept = float(at[-1]), np.flatnonzero(sound)[::-1]
    if len(kept) < LEAST_READINGS or at[kept[0]] == at[kept[LEAST_READINGS - 1]]:
        return None
    at, mat, smooth, error = at[kept], mat[kept], smooth[kept, None], error[kept, None]

    hours = (at - newest) / HOUR
    terms = np.column_stack([np.ones(len(at)), hours, smooth * tide.leeway(at), mat]) / error
    lengths = np.unique(np.geomspace(LEAST_READINGS, len(at), 14).round().astype(int))
    sums = np.array([terms[:length].T @ terms[:length] for length in lengths])
    covariance = np.linalg.inv(sums[:, :-1, :-1] + np.diag([1e-9, 1e-9, *[1] * (terms.shape[1] - 3)]))
    fits = (covariance @ sums[:, :-1, -1:])[..., 0]
    misfit = sums[:, -1, -1] - (fits * sums[:, :-1, -1]).sum(1)
    line, standard_errors = fits[:, :2], np.sqrt(np.abs(covariance[:, (0, 1), (0, 1)]))
    apart = (np.abs(line[:, None] - line) > 4 * standard_errors).any(2)
    agreeing = (misfit < 1.3 * lengths + 5 * np.sqrt(lengths)) & ~np.tril(apart).any(1)
    agreeing &= np.isfinite(line + standard_errors).all(1)
    if not agreeing.any():
        return None
    best = np.flatnonzero(agreeing)[-1]
    (coverage, rate), (coverage_error, rate_error) = line[best].tolist(), (1.3 * standard_errors[best]).tolist()
    if abs(rate) < 2 * rate_error and rate_error > _STILL_PER_HOUR:
        return None
    return Trend(newest, coverage, coverage_error, rate, rate_error, tide.swing)
