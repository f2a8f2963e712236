"""One camera's month, in figures."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from edge.assess.load import Load
from edge.config.units import DAY, HOUR
from edge.crew.weighing import fall_near, fit_load, unanswered
from edge.reading import Extraction, parse_time
from edge.store import browsing, extractions, summaries
from edge.store.summaries import Records, Summary

_MOST_EVENTS = 20_000
_LOOK_BACK = 62 * DAY
"""For an alarm that was already active when the month began."""
_LIT = 0.25
"""An hour of the day is daylight if it was measured on this share of as many days as the best hour was."""


@dataclass(frozen=True)
class Month:
    """Weighed and estimated kilograms are kept apart."""

    start: float
    end: float
    hours: dict[int, Summary]
    """By the hour of the month."""
    hours_full: float
    waits: list[float]
    """Hours from `full` to `emptied`, for each time that it was emptied while full."""
    alarms: Counter[str]
    entries: list[Extraction]
    """Oldest first."""
    unweighed: int
    """Times that the barrier was emptied with no weight given."""
    estimates: list[Load]
    """For those of them that have one."""
    daylight_measured: float | None

    @property
    def kg(self) -> float:
        return round(sum(entry.kg or 0 for entry in self.entries), 3)

    @property
    def weighed(self) -> int:
        return sum(entry.kg is not None for entry in self.entries)

    @property
    def not_emptied(self) -> int:
        return sum(not entry.emptied for entry in self.entries)

    @property
    def estimated(self) -> Load | None:
        """The ends of the ranges are simply added, which errs on the wide side."""
        return Load(*map(sum, zip(*self.estimates, strict=True))) if self.estimates else None


def month_of(records: Records, first_day: date, zone: ZoneInfo, now: float) -> Month:
    start, end = (summaries.midnight(day, zone) for day in (first_day, (first_day + timedelta(32)).replace(day=1)))
    hours = browsing.by_the_hour(records, start, end)
    events = summaries.events(records, _MOST_EVENTS, start - _LOOK_BACK, end)[::-1]
    own_events = [event for event in events if event.raised and start <= parse_time(event.at) < end]
    around = extractions.between(records, start - DAY, end + DAY)[::-1]
    entries = [entry for entry in around if start <= parse_time(entry.at) < end]
    escaped = {entry.event_id for entry in around if not entry.emptied}
    unweighed = [parse_time(event.at) for event in unanswered(own_events, around)]
    unweighed += [parse_time(entry.at) for entry in entries if entry.emptied and entry.kg is None]
    watched_until = min(now, end if browsing.has_after(records, end) else start + HOUR * (max(hours, default=-1) + 1))
    spells = _full_spells(events, watched_until)
    emptied = [parse_time(event.at) for event in own_events if event.kind == "emptied" and event.id not in escaped]
    return Month(
        start,
        end,
        hours,
        hours_full=sum(max(min(until, end) - max(since, start), 0) for since, until in spells) / HOUR,
        waits=[
            (at - since) / HOUR
            for since, until in spells
            if (at := next((at for at in emptied if since <= at <= until + 2 * HOUR), None))
        ],
        alarms=Counter(event.kind for event in own_events),
        entries=entries,
        unweighed=len(unweighed),
        estimates=_estimates(records, unweighed, end),
        daylight_measured=_daylight_measured(records, hours, start, min(end, now), zone),
    )


def _full_spells(events: Sequence[Any], watched_until: float) -> list[tuple[float, float]]:
    """When `full` was raised and when it was cleared. One that is still active counts up to the last reading."""
    spells, since = [], None
    for event in (event for event in events if event.kind == "full"):
        if event.raised:
            since = since or parse_time(event.at)
        elif since:
            spells.append((since, parse_time(event.at)))
            since = None
    return [*spells, *([(since, watched_until)] if since else [])]


def _estimates(records: Records, times: Sequence[float], end: float) -> list[Load]:
    fit, geometry = fit_load(records, end) if times else (None, None)
    falls = (fall_near(records, at, geometry) for at in times)
    return [load for fall in falls if fall and (load := fit.estimate(fall.size))] if fit else []


def _daylight_measured(
    records: Records, hours: dict[int, Summary], start: float, end: float, zone: ZoneInfo
) -> float | None:
    """The share of daylight hours with a good reading. Hours in which the box was off count against it."""
    first = 0 if browsing.has_before(records, start) else min(hours, default=None)
    if first is None or end <= start:
        return None
    of_day = {n: datetime.fromtimestamp(start + HOUR * n, zone).hour for n in range(first, -int((start - end) // HOUR))}
    measured = Counter(of_day[n] for n, summary in hours.items() if summary.good and n in of_day)
    lit = {hour for hour, days in measured.items() if days >= _LIT * measured.most_common(1)[0][1]}
    return sum(measured[hour] for hour in lit) / sum(hour in lit for hour in of_day.values()) if lit else 0.0
