"""The points of a camera's chart."""

from itertools import pairwise
from statistics import median_low
from typing import Any

from edge.reading import parse_time
from edge.store.summaries import Records, events, summarise

RANGES = {
    "hour": (3600, 10),
    "day": (86400, 300),
    "week": (7 * 86400, 1800),
    "month": (31 * 86400, 7200),
    "year": (366 * 86400, 86400),
}
"""Seconds in all, and seconds to a point."""
_MOST_EVENTS = 400


def chart_of(records: Records, length: str, end: float) -> dict[str, Any]:
    """Columns of time, and of least, mean and most coverage. A null breaks the line."""
    seconds, step = RANGES[length]
    start = (end - seconds) // step * step
    found = summarise(records, [start + step * n for n in range(seconds // step + 2)])
    times = [parse_time(summary.first) for summary in found.values()]
    spacings = [later - earlier for earlier, later in pairwise(times)]
    usual = max(median_low(spacings), step) if len(spacings) > 2 else step
    points: list[list[float | None]] = []
    for at, spacing, summary in zip(times, [0, *spacings], found.values(), strict=False):
        if spacing > 1.5 * usual:
            points.append([at - spacing / 2, None, None, None])
        points.append([at, *(None if figure is None else round(100 * figure, 2) for figure in summary[3:])])
    raised = events(records, _MOST_EVENTS, start, end + step, raised_only=True)
    return {
        "from": end - seconds,
        "to": end,
        "columns": list(zip(*points, strict=True)) or [[]] * 4,
        "events": [[parse_time(event.at), event.kind] for event in raised],
    }
