"""The points of a camera's chart, why it has gaps, and where its figures stop being comparable."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from itertools import groupby, pairwise
from statistics import median_low
from typing import Any

from edge.config.units import DAY, Hours
from edge.reading import parse_time
from edge.store.summaries import Cause, Records, Summary, causes, events, summarise
from edge.web.period import Period

_MOST_EVENTS = 400
_GAPS = {"dark": "night", "unfamiliar": "unfamiliar", "unconfigured": "not set up"}
"""Any other status is a fault."""
_SILENT, _RESTING = "no readings", "resting hours"


def chart_of(records: Records, period: Period, active_hours: Hours | None, now: float) -> dict[str, Any]:
    """Columns of time, and of least, mean and most coverage. A null breaks the line."""
    edges = period.edges()
    found, why = summarise(records, edges), causes(records, edges)
    times = {n: parse_time(summary.first) for n, summary in found.items()}
    spacings = [later - earlier for earlier, later in pairwise(found)]
    longest = 1.5 * (median_low(spacings) if len(spacings) > 2 else 1)  # In spans. More is a gap.
    points: list[list[float | None]] = []
    for (n, summary), spacing in zip(found.items(), [0, *spacings], strict=False):
        if spacing > longest:
            points.append([edges[n] - 1, None, None, None])
        points.append([times[n], *(None if figure is None else round(100 * figure, 2) for figure in summary[3:])])
    names = list(_gap_names(edges, found, why, longest, period, active_hours))
    return {
        "from": period.start,
        "to": period.end,
        "columns": list(zip(*points, strict=True)) or [[]] * 4,
        "events": [
            [parse_time(own.at), own.kind]
            for own in events(records, _MOST_EVENTS, period.start, period.end, raised_only=True)
        ],
        "gaps": list(_merged(edges, names, now)),
        "changes": list(_changes(times, why)),
    }


def _gap_names(
    edges: Sequence[float],
    found: Mapping[int, Summary],
    why: Mapping[int, Cause],
    longest: float,
    period: Period,
    hours: Hours | None,
) -> Iterator[str | None]:
    """For each span. One between two readings at the camera's usual spacing is named as the one before it."""
    count = len(edges) - 1
    for first, following in pairwise([-1, *found, count]):
        name = None
        if first in found:
            name = None if found[first].good else _GAPS.get(why[first].status or "dark", "fault")
            yield name
        for n in range(first + 1, following):
            if following - first <= longest + (following == count or first < 0):
                yield name
            else:
                time = datetime.fromtimestamp((edges[n] + edges[n + 1]) / 2, period.zone).time()
                yield _RESTING if hours and time not in hours and edges[n + 1] - edges[n] < DAY / 2 else _SILENT


def _merged(edges: Sequence[float], names: Sequence[str | None], now: float) -> Iterator[tuple[float, float, str]]:
    for name, run in groupby(range(len(names)), names.__getitem__):
        spans = list(run)
        if name and edges[spans[0]] < now:
            yield edges[spans[0]], min(edges[spans[-1] + 1], now), name


def _changes(times: Mapping[int, float], why: Mapping[int, Cause]) -> Iterator[tuple[float, str]]:
    for before, n in pairwise(n for n in times if n in why and why[n].model):
        if why[n].model != why[before].model:
            yield times[n], "new model"
        if why[n].geometry != why[before].geometry:
            yield times[n], "new region"
