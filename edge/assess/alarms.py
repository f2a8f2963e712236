"""Which alarms are active after a camera's newest reading.

The thresholds were set on the simulated seasons of seeds 0 to 35.
"""

from dataclasses import dataclass
from typing import get_args

import numpy as np

from edge.arrays import Array
from edge.assess.change import Change
from edge.assess.series import Series, median
from edge.assess.sign import Sign, either, sign
from edge.assess.tide import Tide, fit_tide
from edge.assess.trend import Trend, fit_trend, noise_of
from edge.config.units import DAY, HOUR
from edge.reading import Kind

KINDS: tuple[Kind, ...] = get_args(Kind)

SOON = 6 * HOUR
LONGEST_NIGHT = 20 * HOUR
_FAULTS = 3
_SEEING = ("ok", "unconfigured")
_USUAL_FULL_AT = 0.5
"""Sets the size of a change that matters, for a camera with no `full_at`."""

# Shares of `full_at`.
_NEARLY_FULL, _NO_LONGER_FULL = 0.92, 0.75
_NOT_NEAR, _NEARLY_EMPTY, _LEAST_TO_WARN, _MOST_MARGIN = 0.9, 0.3, 0.2, 0.08

# `barrier_visible`, and then shares of the camera's usual figure.
_BOOM_WELL_SEEN, _BOOM_NEVER_SEEN = 0.4, 0.1
_BOOM_GONE, _BOOM_BACK = 0.3, 0.6
_BOOM_READINGS = 3


@dataclass(frozen=True)
class Alarms:
    """The active alarms, with what it takes to clear them."""

    active: frozenset[Kind] = frozenset()
    boom_before_breach: float | None = None
    """The usual `barrier_visible`. A long breach would otherwise become usual itself."""


def judge(
    series: Series, before: Alarms, full_at: float | None, *, new_full_at: bool = False
) -> tuple[Alarms, Trend | None]:
    """With `new_full_at`, the last good readings are held against it even if the newest is dark or faulty."""
    good = series.good
    measured = series.status[-1] == "ok"
    measured_lately = len(good.at) > 0 and (not series.timed or series.at[-1] - good.at[-1] < DAY)
    tide, trend, change = Tide(), None, None
    if series.timed and measured_lately:
        tide = fit_tide(good.at, good.coverage)
        mat = good.coverage / tide.factor(good.at)
        noise = noise_of(mat)
        trend = fit_trend(good.at, mat, tide, noise)
        if measured and len(mat) > 2:
            change = Change.of(good, mat, tide, noise, full_at or _USUAL_FULL_AT)

    signs: dict[Kind, Sign] = {"blind_camera": _blind_camera(series)}

    def is_active(kind: Kind) -> bool:
        return kind in before.active if signs.get(kind) is None else bool(signs[kind])

    usual_boom = _usual_boom(good.boom, before)
    if measured:
        signs["possible_breach"] = _possible_breach(good.boom, usual_boom, change)
    if change:
        signs["surge"] = change.surge()
        signs["emptied"] = change.emptied() and not is_active("possible_breach")
        if change.emptied() and trend and trend.rate < 0:
            trend = None  # The line runs through the extraction.
    if full_at is None:
        signs["full"] = signs["full_soon"] = False
    else:
        if measured or (new_full_at and measured_lately):
            signs["full"] = _full(good, tide, full_at)
        signs["full_soon"] = False if is_active("full") else _full_soon(series, trend, tide, full_at)
    active = frozenset(filter(is_active, KINDS))
    return Alarms(active, usual_boom if "possible_breach" in active else None), trend


def _full(good: Series, tide: Tide, full_at: float) -> Sign:
    """The reading before must bear it out. It clears only if the next tide will not bring it back."""
    if len(good.at) < 2:
        return None
    before, now = good.coverage[-2:]
    at_flood = good.coverage[-2:] / tide.factor(good.at[-2:]) * (1 + tide.swing)
    return sign(
        raised=now >= full_at and before >= _NEARLY_FULL * full_at, cleared=at_flood.max() < _NO_LONGER_FULL * full_at
    )


def _full_soon(series: Series, trend: Trend | None, tide: Tide, full_at: float) -> Sign:
    """The trend, with the tide and a margin, may reach `full_at` in about six hours."""
    last_two = series.good.coverage[-2:]
    if trend is None:
        return sign(raised=False, cleared=len(last_two) == 2 and last_two.max() < _NEARLY_EMPTY * full_at)

    def peak(within: float) -> float:
        times = series.at[-1] + np.linspace(0, within, 25)
        return float(((trend.coverage + trend.rate * (times - trend.at) / HOUR) * tide.factor(times)).max())

    margin = min(2 * trend.coverage_error + trend.rate_error * SOON / HOUR, _MOST_MARGIN * full_at)
    borne_out = last_two.min() > max(0.6 * trend.coverage, _LEAST_TO_WARN * full_at)  # The line lags an extraction.
    return sign(
        raised=trend.filling and borne_out and peak(1.25 * SOON) + margin >= full_at,
        cleared=peak(3 * SOON) < _NOT_NEAR * full_at,
    )


def _possible_breach(boom: Array, usual_boom: float | None, change: Change | None) -> Sign:
    """The boom is missing, or the mat has gone downstream. It lasts while the drop in the mat still shows."""
    boom_gone = _boom_gone(boom, usual_boom)
    if change is None:
        return boom_gone
    breach = either(boom_gone, change.leak())
    return sign(raised=breach, cleared=breach is False and change.emptied() is False)


def _boom_gone(boom: Array, usual: float | None) -> Sign:
    last = boom[~np.isnan(boom)][-_BOOM_READINGS:]
    if usual is None or len(last) < _BOOM_READINGS:
        return sign(raised=False, cleared=not len(last))
    return sign(
        raised=usual >= _BOOM_WELL_SEEN and last.max() < _BOOM_GONE * usual,
        cleared=usual < _BOOM_NEVER_SEEN or last[1:].min() > _BOOM_BACK * usual,
    )


def _usual_boom(boom: Array, before: Alarms) -> float | None:
    """None until the boom has been looked for often enough."""
    if before.boom_before_breach is not None:
        return before.boom_before_breach
    earlier = boom[~np.isnan(boom)][:-_BOOM_READINGS]
    if len(earlier) < 2:
        return None
    # In a breach whose start is not on record, most of these may be from after it.
    return float(np.quantile(earlier, 0.9)) if "possible_breach" in before.active else median(earlier)


def _blind_camera(series: Series) -> Sign:
    """Three faults in a row, or darkness for longer than any night."""
    status = series.status
    start = next((n + 1 for n in reversed(range(len(status))) if status[n] in _SEEING), 0)
    unseen = len(status) - start >= _FAULTS
    return sign(
        raised=unseen and ("dark" not in status[-_FAULTS:] or (series.timed and _outlasts_a_night(series.at[start:]))),
        cleared=all(name in _SEEING for name in status[-2:]),
    )


def _outlasts_a_night(at: Array) -> bool:
    steps = np.diff(at)
    holes = np.flatnonzero(steps > max(2 * median(steps), HOUR))  # The box was off, perhaps all day.
    unbroken = steps[holes[-1] + 1 if len(holes) else 0 :].sum()
    return bool(unbroken > LONGEST_NIGHT or steps.sum() - steps[holes].sum() > 2 * LONGEST_NIGHT)
