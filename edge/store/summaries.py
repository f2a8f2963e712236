"""A camera's past, from a box's tables or a collector's. Readings whose time is unsure are in no summary."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import pairwise
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from sqlalchemy import JSON, ColumnElement, Connection, Integer, Table, column, false, func, select, values

from edge.reading import FIELDS, format_time

_ROWS_AT_ONCE = 5000


@dataclass(frozen=True)
class Records:
    """Where one camera's readings and events are."""

    connect: Callable[[], AbstractContextManager[Connection]]
    """A short look at the database. Raises UserError."""
    readings: Table
    events: Table
    site: str
    camera: str

    def rows_of(self, table: Table) -> ColumnElement[bool]:
        return (table.c.site == self.site) & (table.c.camera == self.camera)


class Summary(NamedTuple):
    """The readings of one span of time, and their coverage."""

    first: str
    readings: int
    good: int
    least: float | None
    mean: float | None
    most: float | None


def summarise(records: Records, edges: Sequence[float]) -> dict[int, Summary]:
    """The readings between each pair of edges that has any, by the index of its first edge."""
    readings = records.readings
    at, coverage = readings.c.captured_at, readings.c.coverage
    spans = values(column("n", Integer), column("opens", at.type), column("closes", at.type), name="spans")
    bounds = spans.data([(n, *pair) for n, pair in enumerate(pairwise(map(format_time, edges)))]).cte("spans")
    within = records.rows_of(readings), at >= bounds.c.opens, at < bounds.c.closes, readings.c.time_sure
    with records.connect() as db:
        # A subquery for each span walks the index once. Grouping would also sort every reading.
        together = func.json_array if db.dialect.name == "sqlite" else func.json_build_array
        figures = together(
            func.count(), func.count(coverage), func.min(coverage), func.avg(coverage), func.max(coverage), type_=JSON
        )
        columns = (select(figure).where(*within).scalar_subquery() for figure in (func.min(at), figures))
        rows = db.execute(select(bounds.c.n, *columns).order_by(bounds.c.n))
        return {n: Summary(first, *rest) for n, first, rest in rows if first}


def events(
    records: Records, count: int, start: float = 0, end: float = 2e11, *, raised_only: bool = False
) -> list[Any]:
    """The newest first."""
    table = records.events
    pictured = table.c.picture.is_not(None) if "picture" in table.c else false()
    query = select(table.c.id, table.c.kind, table.c.raised, table.c.at, pictured.label("pictured"))
    query = query.where(records.rows_of(table), table.c.at.between(format_time(start), format_time(end)))
    query = query.where(table.c.raised if raised_only else table.c.raised | (table.c.kind != "emptied"))
    with records.connect() as db:
        return list(db.execute(query.order_by(table.c.at.desc()).limit(count)))


def days(records: Records, zone: ZoneInfo, first: date, last: date) -> Iterator[tuple[date, Summary]]:
    """Each local day that has readings, oldest first."""
    at = records.readings.c.captured_at
    while first <= last:
        dates = [first + timedelta(n) for n in range(min((last - first).days, 365) + 2)]
        midnights = [datetime.combine(day, time(), zone).timestamp() for day in dates]
        with records.connect() as db:
            within = (
                records.rows_of(records.readings),
                at.between(format_time(midnights[0]), format_time(midnights[-1])),
            )
            empty = db.scalar(select(at).where(*within).limit(1)) is None
        if not empty:
            yield from ((dates[n], summary) for n, summary in summarise(records, midnights).items())
        first = dates[-1]


def every_reading(records: Records, start: float | None) -> Iterator[Sequence[Any]]:
    """Oldest first. A slow download holds no transaction open, which would keep the database's log from shrinking."""
    table = records.readings
    at = table.c.captured_at
    after = format_time(-86400 * 400 if start is None else start)
    query = select(*(table.c[name] for name in FIELDS)).where(records.rows_of(table)).order_by(at)
    while True:
        with records.connect() as db:
            ahead = select(at).where(records.rows_of(table), at > after).order_by(at)
            until = db.scalar(ahead.offset(_ROWS_AT_ONCE).limit(1))
            rows = db.execute(query.where(at >= after, *([at < until] if until else []))).all()
        yield from rows
        if not until:
            return
        after = until
