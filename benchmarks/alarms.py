"""Scoring trends and alarms on simulated seasons, through the daemon's own store."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge.arrays import Array
from edge.assess.alarms import KINDS, SOON
from edge.assess.assessor import Assessment
from edge.config.schema import CameraConfig
from edge.config.section import validate
from edge.config.units import HOUR
from edge.reading import Kind
from edge.simulate.replay import replay
from edge.simulate.season import FULL_AT, STEP, Season, simulate
from edge.store.database import empty_database

WITHIN_READINGS = 3
_END = 1_800_000_000
_PER_HOUR = round(HOUR / STEP)

Replay = Callable[[Season], dict[int, Assessment]]


@dataclass
class Scores:
    months: float = 0.0
    events: Counter[Kind] = field(default_factory=Counter)
    caught: Counter[Kind] = field(default_factory=Counter)
    false: Counter[Kind] = field(default_factory=Counter)
    eta_errors: list[float] = field(default_factory=list)
    """As shares of the true six hours. Infinite where no time was given."""
    eta_in_range: int = 0

    def rows(self) -> Iterator[list[str]]:
        yield ["Alarm", "Events", "Caught within three readings", "False, a camera a month"]
        counts = [(kind, self.events[kind], self.caught[kind], self.false[kind]) for kind in KINDS]
        for name, events, caught, false in [
            *counts,
            ("all", self.events.total(), self.caught.total(), self.false.total()),
        ]:
            yield [name, str(events), f"{caught / events:.1%}" if events else "-", f"{false / self.months:.2f}"]

    def eta_summary(self) -> str:
        errors = np.array(self.eta_errors)
        if not len(errors):
            return "No barrier filled by day."
        return (
            f"Time to full, six hours out under steady inflow, over {len(errors)} fills: median error "
            f"{np.median(errors):.1%}; within 20% in {(errors <= 0.2).mean():.0%}; null in "
            f"{np.isinf(errors).mean():.0%}; true time within the range in {self.eta_in_range / len(errors):.0%}."
        )


def assess_season(season: Season) -> dict[int, Assessment]:
    """The assessment after each reading, by its step."""
    camera = validate(CameraConfig, {"name": "camera", "source": "http://camera.invalid", "full_at": FULL_AT})
    with empty_database() as db:
        return {step: replay(db, reading, "box", camera) for step, reading in season.readings("site", camera.name)}


def score(seeds: Iterable[int], days: float, run: Replay = assess_season) -> Scores:
    """Each seed is one camera: a wild season for the alarms, and a steady one of half the length for the time."""
    scores = Scores()
    for seed in seeds:
        wild, steady = simulate(seed, days, _END), simulate(seed, days / 2, _END, steady=True)
        _score_alarms(wild, run(wild), scores)
        _score_times(steady, run(steady), scores)
        scores.months += days / 30
    return scores


def _score_alarms(season: Season, found: dict[int, Assessment], scores: Scores) -> None:
    steps = np.array(list(found))
    good = steps[[season.status[step] == "ok" for step in steps]]
    for kind, (onsets, fair) in _truth(season, good).items():
        standing = np.zeros(len(season.at), bool)
        standing[steps] = [kind in found[step].alarms for step in steps]
        chances = steps if kind == "blind_camera" else good
        for onset in onsets:
            following = chances[chances.searchsorted(onset) :][:WITHIN_READINGS]
            if len(following) == WITHIN_READINGS:
                scores.events[kind] += 1
                scores.caught[kind] += bool(standing[following].any())
        raised = steps[np.diff(standing[steps].astype(int), prepend=0) > 0]
        scores.false[kind] += int((~fair[raised]).sum())
        if kind in ("emptied", "possible_breach"):  # To say it twice is a false alarm too.
            causes = np.searchsorted(onsets, raised[fair[raised]] + 3, "right")
            scores.false[kind] += len(causes) - len(set(causes))


def _truth(season: Season, good: Array) -> dict[Kind, tuple[list[int], Array]]:
    """For each alarm, the steps at which it became due, and where raising it is not false."""
    count, visible = len(season.at), season.mat * season.tide
    watched = np.isin(np.arange(count), good)

    def onsets(begins: Array, ends: Array) -> list[int]:
        found, armed = [], True
        for step in range(count):
            if armed and begins[step]:
                found.append(step)
            armed = bool(ends[step]) or (armed and not begins[step])
        return found

    def lasting(due: Array, steps: Array) -> Array:
        """Where it holds for three readings on end: what nobody could have seen is no event."""
        holds = np.zeros(count, bool)
        holds[steps[: 1 - WITHIN_READINGS]] = sliding_window_view(due[steps], WITHIN_READINGS).all(1)
        return holds

    def shortly_after(starts: Array | list[int]) -> Array:
        """From just before each start until three hours' worth of good readings have passed."""
        near = np.zeros(count, bool)
        for start in starts:
            near[max(start - 3, 0) : good[min(good.searchsorted(start) + 3 * _PER_HOUR, len(good) - 1)] + 1] = True
        return near

    def ahead(hours: float) -> Array:
        """The most coverage to come in that time, if the inflow stayed as it is."""
        reach = round(hours * _PER_HOUR)
        tides = sliding_window_view(np.pad(season.tide, (0, reach), "edge"), reach + 1)
        rise = (season.inflow + season.storm)[:, None] * np.arange(reach + 1) / _PER_HOUR
        return np.asarray(((season.mat[:, None] + rise) * tides).max(1))

    low = season.mat < 0.3 * FULL_AT
    full = lasting(visible >= FULL_AT, good)
    not_yet = np.ones(count, bool)  # A warning is due only until the barrier is as good as full.
    for step in range(1, count):
        not_yet[step] = low[step] or (not_yet[step - 1] and not (watched[step] and visible[step] >= 0.95 * FULL_AT))
    soon = lasting((ahead(SOON / HOUR) >= FULL_AT) & not_yet & (season.storm == 0), good)
    stormy = np.flatnonzero(season.storm)
    gained = np.convolve(season.storm * watched * (season.mat < 0.95), np.ones(2 * _PER_HOUR))[:count] / _PER_HOUR
    surging = lasting(gained >= 0.25 * FULL_AT, good)
    recorded = np.flatnonzero([status is not None for status in season.status])
    return {
        "full": (onsets(full, low), visible >= 0.9 * FULL_AT),
        "full_soon": (onsets(soon, low), (ahead(3 * SOON / HOUR) >= 0.95 * FULL_AT) | shortly_after(stormy)),
        "surge": (onsets(surging, gained == 0), shortly_after(stormy)),
        "possible_breach": (season.breaches, shortly_after(season.breaches)),
        "emptied": (season.extractions, shortly_after(season.extractions)),
        "blind_camera": (onsets(lasting(season.blind, recorded), ~season.blind), season.blind),
    }


def _score_times(season: Season, found: dict[int, Assessment], scores: Scores) -> None:
    for crossing in np.flatnonzero((season.mat[1:] >= FULL_AT) & (season.mat[:-1] < FULL_AT)).tolist():
        step = crossing - round(SOON / STEP)
        if step in found and season.status[step] == "ok":
            true = season.at[step] + HOUR * (FULL_AT - season.mat[step]) / season.inflow[step]
            trend = found[step].trend
            eta = trend.reaches(FULL_AT) if trend else None
            scores.eta_errors.append(abs(eta.likely - true) / (true - season.at[step]) if eta else np.inf)
            scores.eta_in_range += bool(eta and eta.earliest <= true <= (eta.latest or np.inf))
