"""Tying each weight to the fall in coverage that it made, and each `emptied` alarm to what the crew said of it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from edge.assess.load import AFTER, BEFORE, LEAST_WEIGHED, Fall, LoadFit, largest_fall
from edge.reading import Extraction, parse_time
from edge.store import browsing, extractions
from edge.store.summaries import Records

_MOST_FITTED = 20
"""The latest extractions, since the trash changes with the seasons."""


def fall_near(records: Records, at: float, like: str | None) -> Fall | None:
    """Only one that was measured in the region `like`, since coverage in another means another area."""
    times, coverage = browsing.good_readings(records, at - BEFORE, at + AFTER)
    fall = largest_fall(np.array(times), np.array(coverage))
    return fall if fall and browsing.geometries_between(records, fall.start, fall.end) == {like} else None


def fit_load(records: Records, until: float) -> tuple[LoadFit | None, str | None]:
    """With the region that it holds for, which is that of the last good reading until then."""
    weighed = [own for own in extractions.between(records, end=until, most=2 * _MOST_FITTED) if own.kg][:_MOST_FITTED]
    if len(weighed) < LEAST_WEIGHED:
        return None, None
    geometry = browsing.last_geometry(records, until)
    loads: dict[Fall, float] = defaultdict(float)
    for entry in weighed:  # Several boat loads may have made one fall.
        if fall := fall_near(records, parse_time(entry.at), geometry):
            loads[next((own for own in loads if own.start <= fall.end and fall.start <= own.end), fall)] += (
                entry.kg or 0
            )
    return LoadFit.of([(fall.size, kg) for fall, kg in loads.items()]), geometry


def unanswered(events: Sequence[Any], entries: Sequence[Extraction]) -> list[Any]:
    """The raised `emptied` events that no entry speaks of, by name or by its time."""
    named = {entry.event_id for entry in entries}
    times = [parse_time(entry.at) for entry in entries if not entry.event_id]
    return [
        event
        for event in events
        if event.kind == "emptied"
        and event.raised
        and event.id not in named
        and not any(at - BEFORE <= parse_time(event.at) <= at + AFTER for at in times)
    ]
