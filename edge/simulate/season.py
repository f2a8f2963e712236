"""A simulated season at a barrier: inflow, tides, storms, crews and faults, and the readings that they give.

No picture is drawn and no model runs. It feeds the demo's history, and the scoring of trends and alarms.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from edge.arrays import Array
from edge.config.units import HOUR
from edge.reading import Reading, Status, format_time

STEP = 900.0
FULL_AT = 0.6
_PER_HOUR, _PER_DAY = 4, 96
_CATCHMENT_PX = 250_000
_FAULTS: tuple[Status, ...] = ("unreachable", "obscured", "corrupt", "frozen", "moved")


@dataclass(frozen=True, eq=False)
class Season:
    """One value every 15 minutes. The first group is the truth, and the second what the box records."""

    at: Array
    mat: Array
    """Coverage at mean tide."""
    tide: Array
    """The factor by which the tide spreads the mat."""
    inflow: Array
    """Per hour, without storms."""
    storm: Array
    """Per hour."""
    extractions: list[int]
    """The step by which a crew has taken most of the mat."""
    breaches: list[int]
    blind: Array

    status: list[Status | None]
    """None while the box is off."""
    coverage: Array
    downstream: Array
    boom: Array

    def readings(self, site: str, camera: str, m2_when_covered: float | None = None) -> Iterator[tuple[int, Reading]]:
        for step, status in enumerate(self.status):
            if status is None:
                continue
            coverage, ok = round(float(self.coverage[step]), 4), status == "ok"
            reading = Reading(
                id=f"simulated-{camera}-{self.at[step]:.0f}",
                site=site,
                camera=camera,
                captured_at=format_time(self.at[step]),
                time_sure=True,
                status=status,
                detail=None if ok else "simulated",
                coverage=coverage if ok else None,
                in_system_px=round(coverage * _CATCHMENT_PX) if ok else None,
                out_system_px=round(self.downstream[step] * _CATCHMENT_PX) if ok else None,
                in_system_m2=round(coverage * m2_when_covered, 1) if ok and m2_when_covered else None,
                barrier_visible=round(float(self.boom[step]), 3) if ok else None,
                model="simulated",
                geometry="simulated",
            )
            yield step, reading


def simulate(seed: int, days: float, end: float, *, steady: bool = False, noon: float | None = None) -> Season:
    """With `steady`, the inflow is constant, and there are no storms or breaches. `noon` is an hour in UTC."""
    rng, count = np.random.default_rng(seed), round(days * _PER_DAY)
    at = end // STEP * STEP - STEP * np.arange(count)[::-1]
    hours = np.arange(count) / _PER_HOUR

    def spells(per_month: float, shortest_h: float, longest_h: float) -> Iterator[slice]:
        for start in rng.integers(count, size=rng.poisson(per_month * days / 30)):
            yield slice(start, start + round(rng.uniform(shortest_h, longest_h) * _PER_HOUR))

    def wave(period_h: float) -> Array:
        return np.asarray(np.sin(2 * np.pi * (hours / period_h + rng.random())))

    def wander(memory_h: float) -> Array:
        kernel = np.exp(-np.arange(round(6 * memory_h * _PER_HOUR)) / (memory_h * _PER_HOUR))
        noise = rng.standard_normal(count + len(kernel) - 1)
        return np.asarray(np.convolve(noise, kernel, "valid") / np.linalg.norm(kernel))

    # The moon's and the sun's tides make springs and neaps. A third of the sites have none.
    swing = rng.uniform(0.05, 0.2) * (rng.random() > 1 / 3)
    tide = 1 + swing * (wave(12.42) + 0.3 * wave(12.0) + rng.uniform(0, 0.2) * wave(23.93))
    inflow = rng.uniform(0.004, 0.02) * np.exp((0 if steady else 0.3) * wander(72))
    storm = np.zeros(count)
    for spell in spells(0 if steady else 5, 1, 3):
        storm[spell] = rng.uniform(0.08, 0.2)
    east = rng.uniform(0, 24)
    daylight = np.abs((at / HOUR + (east if noon is None else 12 - noon)) % 24 - 12) < rng.uniform(5, 7.5)

    mat, escaped, boom = np.zeros(count), np.zeros(count), np.full(count, rng.uniform(0.7, 0.95))
    extractions: list[int] = []
    breaches: list[int] = []
    held = 0.05  # The mat, and then what floats loose downstream.
    loose = 0.0
    kept = 1.0  # The share of the mat that is left after each step of an extraction or a breach.
    busy_until = 0
    crew_due = count
    breaking = False
    for step in range(count):
        if step < busy_until:
            loose += held * (1 - kept) * breaking * 0.5
            held *= kept
        elif daylight[step] and step >= crew_due:
            steps, breaking, crew_due = int(rng.integers(1, 5)), False, count
            kept, busy_until = rng.uniform(0.03, 0.25) ** (1 / steps), step + 1 + steps
            extractions.append(step + int(np.ceil(np.log(0.4) / np.log(kept))))
        elif not steady and held > 0.2 and daylight[step : step + 8].all() and rng.random() < 2 / 30 / 30:
            kept, busy_until, breaking, crew_due = rng.uniform(0.45, 0.7), step + 5, True, count
            breaches.append(step + 1)
            if rng.random() < 0.5:  # The boom parts. Otherwise the trash goes under it.
                boom[step + 1 : step + int(rng.integers(16, _PER_DAY))] = 0.05
        elif crew_due == count and held > FULL_AT * (1.02 if steady else rng.uniform(0.8, 3)):
            crew_due = step + int(rng.integers(4, 40))
        held = min(held + (inflow[step] + storm[step]) / _PER_HOUR * (boom[step] > 0.1), 0.95)
        mat[step], escaped[step], loose = held, loose, loose * 0.7

    # The model errs a little on every frame, for an hour or so on end, and now and then wildly.
    error = rng.uniform(0.01, 0.03) * (0.85 * rng.standard_normal(count) + 0.5 * wander(1))
    coverage = mat * tide * (1 + error) + 0.002 * rng.standard_normal(count)
    glare = rng.random(count) < 0.01
    coverage[glare] = np.where(rng.random(count) < 0.5, coverage * 0.2, coverage + rng.uniform(0.1, 0.4, count))[glare]
    downstream = escaped + rng.exponential(0.003, count) + 0.1 * glare
    boom = np.where(rng.random(count) < 0.01, 0.1, boom + 0.06 * rng.standard_normal(count))

    status: list[Status | None] = ["ok" if lit else "dark" for lit in daylight]
    for step in np.flatnonzero(rng.random(count) < 0.01).tolist():
        status[step] = _FAULTS[step % 3]
    blind = np.zeros(count, bool)
    for spell in spells(1.5, 1.5, 12):
        blind[spell] = True
        status[spell] = [_FAULTS[rng.integers(len(_FAULTS))]] * len(status[spell])
    for spell in spells(2, 1, 18):
        status[spell] = [None] * len(status[spell])
    seen = coverage.clip(0, 1), downstream, boom.clip(0, 1)
    return Season(at, mat, tide, inflow, storm, extractions, breaches, blind, status, *seen)
