"""Finding a camera's readings by their time or their `id`, in a box's tables or a collector's."""

import math
from typing import Any

from sqlalchemy import func, select

from edge.config.units import HOUR
from edge.reading import FIELDS, Reading, format_time, parse_time
from edge.store.history import as_reading
from edge.store.summaries import Records, Summary, summarise

_MOST_GOOD = 200


def with_id(records: Records, reading_id: str) -> Reading | None:
    return _first(records, records.readings.c.id == reading_id)


def nearest(records: Records, at: float) -> Reading | None:
    time, wanted = records.readings.c.captured_at, format_time(at)
    sides = _first(records, time <= wanted, order=(time.desc(),)), _first(records, time > wanted, order=(time,))
    return min(filter(None, sides), key=lambda own: abs(parse_time(own.captured_at) - at), default=None)


def neighbour(records: Records, reading: Reading, *, later: bool) -> str | None:
    """Its `id`. Readings of one time are in the order of theirs."""
    time, own_id, at = records.readings.c.captured_at, records.readings.c.id, reading.captured_at
    if later:
        found = _first(records, time >= at, (time > at) | (own_id > reading.id), order=(time, own_id))
    else:
        found = _first(records, time <= at, (time < at) | (own_id < reading.id), order=(time.desc(), own_id.desc()))
    return found.id if found else None


def cleared_at(records: Records, kind: str, event_id: str, at: str) -> str | None:
    """When the alarm that this event raised was cleared, if it has been."""
    events = records.events
    own_seq = select(events.c.seq).where(events.c.site == records.site, events.c.id == event_id).correlate(None)
    is_later = (events.c.at > at) | ((events.c.at == at) & (events.c.seq > own_seq.scalar_subquery()))
    query = select(func.min(events.c.at)).where(
        records.rows_of(events), events.c.kind == kind, ~events.c.raised, is_later
    )
    with records.connect() as db:
        cleared: str | None = db.scalar(query)
    return cleared


def has_before(records: Records, at: float) -> bool:
    return _first(records, records.readings.c.captured_at < format_time(at)) is not None


def has_after(records: Records, at: float) -> bool:
    return _first(records, records.readings.c.captured_at >= format_time(at)) is not None


def last_geometry(records: Records, until: float) -> str | None:
    """That of the last good reading."""
    table = records.readings
    found = _first(
        records,
        table.c.captured_at < format_time(until),
        table.c.coverage.is_not(None),
        order=(table.c.captured_at.desc(),),
    )
    return found.geometry if found else None


def geometries_between(records: Records, start: float, end: float) -> set[str | None]:
    table = records.readings
    query = select(table.c.geometry).where(*_within(records, start, end + 0.001), table.c.coverage.is_not(None))
    with records.connect() as db:
        return set(db.scalars(query.distinct()))


def good_readings(records: Records, start: float, end: float) -> tuple[list[float], list[float]]:
    """Their times and coverage, oldest first. A camera that is read very often is thinned."""
    table = records.readings
    query = select(table.c.captured_at, table.c.coverage).where(
        *_within(records, start, end), table.c.coverage.is_not(None)
    )
    with records.connect() as db:
        rows = db.execute(query.order_by(table.c.captured_at)).all()
    rows = rows[:: len(rows) // _MOST_GOOD + 1]
    return [parse_time(at) for at, _ in rows], [coverage for _, coverage in rows]


def by_the_hour(records: Records, start: float, end: float) -> dict[int, Summary]:
    return summarise(records, [*(start + HOUR * n for n in range(math.ceil((end - start) / HOUR))), end])


def _within(records: Records, start: float, end: float) -> tuple[Any, ...]:
    table = records.readings
    return (
        records.rows_of(table),
        table.c.captured_at >= format_time(start),
        table.c.captured_at < format_time(end),
        table.c.time_sure,
    )


def _first(records: Records, *conditions: Any, order: tuple[Any, ...] = ()) -> Reading | None:
    table = records.readings
    query = select(*(table.c[name] for name in FIELDS)).where(records.rows_of(table), *conditions)
    with records.connect() as db:
        row = db.execute(query.order_by(*order).limit(1)).first()
    return as_reading(row) if row else None
