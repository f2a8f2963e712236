"""Which alarms stand after a camera's newest reading.

Each sign answers True to raise its alarm, False to clear it, and None to leave it be: that gap is the hysteresis.
The thresholds were set on the simulated seasons of seeds 0 to 35.
"""

from collections.abc import Set
from dataclasses import dataclass
from typing import NamedTuple, get_args

import numpy as np

from edge.arrays import Array
from edge.assess.series import Series, median
from edge.assess.tide import Tide, fit_tide
from edge.assess.trend import FLOOR, LEAST_READINGS, Trend, fit_trend, noise_of, steadied
from edge.config.units import DAY, HOUR
from edge.reading import Kind

KINDS: tuple[Kind, ...] = get_args(Kind)

SOON = 6 * HOUR
LONGEST_NIGHT = 20 * HOUR
_FAULTS = 3
_SUDDEN = 2 * HOUR
"""A surge, an extraction or a breach takes less than this. A tide takes six hours."""
_USUAL_FULL_AT = 0.5
"""Sets the size of a change that matters, for a camera with no `full_at`."""


class Outlook(NamedTuple):
    alarms: frozenset[Kind] = frozenset()
    trend: Trend | None = None


def judge(series: Series, standing: Set[Kind], full_at: float | None) -> Outlook:
    good, trend = series.good, None
    fresh = series.status[-1] == "ok"
    signs: dict[Kind, bool | None] = {"blind_camera": _blind(series)}
    if fresh:
        signs["possible_breach"] = _boom_gone(good.boom)
    tide = Tide()
    if series.timed and len(good.at) and series.at[-1] - good.at[-1] < DAY:
        tide = fit_tide(good.at, good.coverage)
        mat = good.coverage / tide.factor(good.at)
        noise = noise_of(mat)
        trend = fit_trend(good.at, mat, tide, noise)
        if fresh and len(mat) > 2:
            change = _Change.of(good, mat, tide, noise, full_at or _USUAL_FULL_AT)
            signs["possible_breach"] = _either(signs["possible_breach"], change.leak)
            breached = "possible_breach" in standing or signs["possible_breach"]
            signs |= {"surge": change.surge, "emptied": change.emptied and not breached}
            trend = None if change.emptied and trend and trend.rate < 0 else trend
            if breached and change.emptied is not False:  # The mat is gone, and no crew took it.
                signs["possible_breach"] = signs["possible_breach"] or None
    if full_at is None:
        signs |= {"full": False, "full_soon": False}
    else:
        signs["full"] = _full(good, tide, full_at) if fresh else None
        is_full = "full" in standing if signs["full"] is None else signs["full"]
        signs["full_soon"] = False if is_full else _full_soon(series, trend, tide, full_at)
    kept = {kind for kind in standing if signs.get(kind) is None}
    return Outlook(frozenset(kept | {kind for kind, sign in signs.items() if sign}), trend)


def _sign(raised: object, cleared: object) -> bool | None:
    return True if raised else False if cleared else None


def _either(one: bool | None, other: bool | None) -> bool | None:
    return _sign(one or other, one is False and other is False)


def _blind(series: Series) -> bool | None:
    """Three faults in a row, or darkness for longer than any night."""
    status = series.status
    seeing = ("ok", "unconfigured")
    start = next((n + 1 for n in reversed(range(len(status))) if status[n] in seeing), 0)
    endless = False
    if series.timed and len(status) - start >= _FAULTS:
        steps = np.diff(series.at[start:])
        holes = np.flatnonzero(steps > max(2 * median(steps), HOUR))  # The box was off, perhaps all day.
        unbroken = steps[holes[-1] + 1 if len(holes) else 0 :].sum()
        endless = unbroken > LONGEST_NIGHT or steps.sum() - steps[holes].sum() > 2 * LONGEST_NIGHT
    faulty = len(status) - start >= _FAULTS and "dark" not in status[-_FAULTS:]
    return _sign(faulty or endless, all(name in seeing for name in status[-2:]))


def _boom_gone(boom: Array) -> bool | None:
    seen = boom[~np.isnan(boom)]
    if len(seen) < 5:
        return None if len(seen) else False
    usual, now = median(seen[:-3]), seen[-3:]
    return _sign(usual >= 0.4 and now.max() < 0.3 * usual, now[1:].min() > max(0.3, 0.6 * usual))


def _full(good: Series, tide: Tide, full_at: float) -> bool | None:
    """The reading before must bear it out. It clears only if the next tide will not bring it back."""
    if len(good.at) < 2:
        return None
    before, now = last = good.coverage[-2:]
    at_flood = last / tide.factor(good.at[-2:]) * (1 + tide.swing)
    return _sign(now >= full_at and before >= 0.92 * full_at, at_flood.max() < 0.75 * full_at)


def _full_soon(series: Series, trend: Trend | None, tide: Tide, full_at: float) -> bool | None:
    recent = series.good.coverage[-2:]
    if trend is None:
        return _sign(False, len(recent) == 2 and recent.max() < 0.3 * full_at)

    def peak(within: float) -> float:
        times = series.at[-1] + np.linspace(0, within, 25)
        return float(((trend.coverage + trend.rate * (times - trend.at) / HOUR) * tide.factor(times)).max())

    margin = min(2 * trend.coverage_error + trend.rate_error * SOON / HOUR, 0.08 * full_at)
    borne_out = recent.min() > max(0.6 * trend.coverage, 0.2 * full_at)  # The line lags an extraction.
    return _sign(trend.filling and borne_out and peak(1.25 * SOON) + margin >= full_at, peak(3 * SOON) < 0.9 * full_at)


@dataclass(frozen=True)
class _Change:
    """What the last two readings show against the hours before them. One reading alone may be glare."""

    surge: bool | None
    emptied: bool | None
    leak: bool | None

    @classmethod
    def of(cls, good: Series, mat: Array, tide: Tide, noise: float, scale: float) -> _Change:
        at, low, high = good.at, mat[-2:].min(), mat[-2:].max()
        # The window opens two hours back, or with the last readings before a night.
        start = max(min(int(at.searchsorted(at[-2] - _SUDDEN)), len(at) - 7), 0)
        smooth = steadied(mat)
        smooth[0] = median(mat[:3])  # The first reading of all has no neighbours to vouch for it.
        earlier = np.arange(max(start - 2, 0), len(at) - 2)
        earlier = earlier[np.abs(mat - smooth)[earlier] < 0.15 * (smooth[earlier] + FLOOR)]
        if not len(earlier):
            return cls(None, None, None)
        levels, elapsed = smooth[earlier], at[-1] - at[earlier]
        # What noise, and a tide that is not well known, can do in that time.
        slack = np.hypot(3 * noise, (2.5 * tide.standard_error + 0.3 * tide.swing) * np.minimum(elapsed / _SUDDEN, 2))
        slack *= levels + FLOOR
        growth = _usual_rate(at, mat) * elapsed

        fall = levels - high - 0.5 * slack
        fall += np.minimum(growth, 2 * fall.clip(0))  # An extraction at dusk has filled in a little by dawn.
        top = int(fall.argmax())
        fell = fall[top] > 0.12 * scale
        emptied = _sign(
            fell and fall[top] > 0.45 * levels[top], levels.max() - low < max(0.2 * levels.max(), 0.05 * scale)
        )
        escaped = good.downstream[-2:].min() - median(good.downstream[earlier[: top + 1]])
        leaking = fell and fall[top] > 0.15 * levels[top] and escaped > max(0.1 * fall[top], 0.02 * scale)
        leak = _sign(leaking, not escaped > 0.01 * scale or not fell)

        excess = (low - levels - growth * np.where(elapsed > 2 * _SUDDEN, 2, 1.2) - slack).max()
        return cls(_sign(len(mat) >= LEAST_READINGS and excess > 0.1 * scale, excess + high - low < 0), emptied, leak)


def _usual_rate(at: Array, mat: Array) -> float:
    """Per second, before the last two readings."""
    lag = min(8, len(mat) // 3)
    if len(mat) < lag + 3:
        return 0.0
    return max(median((mat[lag:-2] - mat[: -lag - 2]) / np.maximum(at[lag:-2] - at[: -lag - 2], 1e-3)), 0.0)
