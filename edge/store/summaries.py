"""A camera's past, from a box's tables or a collector's. Readings whose time is unsure are in no summary."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import pairwise
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from sqlalchemy import JSON, ColumnElement, Connection, MetaData, Table, case, cast, column, func, literal, select

from edge.reading import FIELDS, format_time

_ROWS_AT_ONCE = 5000
LAST = 2.3e11
"""Later than any time that is stored."""


@dataclass(frozen=True)
class Records:
    """Where one camera's readings, events and extractions are."""

    connect: Callable[[], AbstractContextManager[Connection]]
    """A short look at the database. Raises UserError."""
    tables: MetaData
    site: str
    camera: str

    @classmethod
    def of(cls, db: Connection, tables: MetaData, site: str, camera: str) -> Records:
        return cls(lambda: nullcontext(db), tables, site, camera)

    @contextmanager
    def at_once(self) -> Iterator[Records]:
        """For many questions in a row, which then share one look."""
        with self.connect() as db:
            yield Records.of(db, self.tables, self.site, self.camera)

    @property
    def readings(self) -> Table:
        return self.tables.tables["readings"]

    @property
    def events(self) -> Table:
        return self.tables.tables["events"]

    @property
    def extractions(self) -> Table:
        return self.tables.tables["extractions"]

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


class Cause(NamedTuple):
    """What lies behind the figures of one span of time."""

    status: str | None
    """If it has no good reading: that of its first that is not `dark`."""
    model: str | None
    geometry: str | None
    """Of its first good reading."""


def summarise(records: Records, edges: Sequence[float]) -> dict[int, Summary]:
    """The readings between each pair of edges that has any, by the index of its first edge."""
    readings = records.readings
    at, coverage = readings.c.captured_at, readings.c.coverage
    with records.connect() as db:
        bounds, within = _spans(db, records, edges)
        # A subquery for each span walks the index once. Grouping would also sort every reading.
        together = func.json_array if db.dialect.name == "sqlite" else func.json_build_array
        figures = together(
            func.count(), func.count(coverage), func.min(coverage), func.avg(coverage), func.max(coverage), type_=JSON
        )
        columns = (select(figure).where(*within).scalar_subquery() for figure in (func.min(at), figures))
        rows = db.execute(select(bounds.c.n, *columns).order_by(bounds.c.n))
        return {n: Summary(first, *rest) for n, first, rest in rows if first}


def causes(records: Records, edges: Sequence[float]) -> dict[int, Cause]:
    """For the same spans as `summarise`."""
    readings = records.readings
    is_good = readings.c.coverage.is_not(None)
    with records.connect() as db:
        bounds, within = _spans(db, records, edges)

        def first(field: str, condition: ColumnElement[bool]) -> Any:
            matching = select(readings.c[field]).where(*within, condition)
            return matching.order_by(readings.c.captured_at).limit(1).scalar_subquery()

        has_good = select(readings.c.coverage).where(*within, is_good).exists()
        status = case((~has_good, first("status", readings.c.status != "dark")))
        rows = db.execute(select(bounds.c.n, status, first("model", is_good), first("geometry", is_good)))
        return {n: Cause(*rest) for n, *rest in rows}


def midnight(day: date, zone: ZoneInfo) -> float:
    return datetime.combine(day, time(), zone).timestamp()


def events(
    records: Records, count: int, start: float = 0, end: float = LAST, *, raised_only: bool = False, skip: int = 0
) -> list[Any]:
    """The newest first."""
    table = records.events
    query = select(table.c.id, table.c.kind, table.c.raised, table.c.at, table.c.reading_id)
    query = query.where(records.rows_of(table), table.c.at.between(format_time(start), format_time(min(end, LAST))))
    query = query.where(table.c.raised if raised_only else table.c.raised | (table.c.kind != "emptied"))
    with records.connect() as db:
        return list(db.execute(query.order_by(table.c.at.desc(), table.c.kind).limit(count).offset(skip)))


def days(records: Records, zone: ZoneInfo, first: date, last: date) -> Iterator[tuple[date, Summary]]:
    """Each local day that has readings, oldest first."""
    at = records.readings.c.captured_at
    while first <= last:
        dates = [first + timedelta(n) for n in range(min((last - first).days, 365) + 2)]
        midnights = [midnight(day, zone) for day in dates]
        with records.connect() as db:
            within = (
                records.rows_of(records.readings),
                at.between(format_time(midnights[0]), format_time(midnights[-1])),
            )
            empty = db.scalar(select(at).where(*within).limit(1)) is None
        if not empty:
            yield from ((dates[n], summary) for n, summary in summarise(records, midnights).items())
        first = dates[-1]


def every_reading(records: Records, start: float = -400 * 86400, end: float = LAST) -> Iterator[Sequence[Any]]:
    """Oldest first. A slow download holds no transaction open, which would keep the database's log from shrinking."""
    table = records.readings
    at = table.c.captured_at
    after = format_time(start)
    last = format_time(end)
    query = select(*(table.c[name] for name in FIELDS)).where(records.rows_of(table)).order_by(at)
    while True:
        with records.connect() as db:
            ahead = select(at).where(records.rows_of(table), at > after, at < last).order_by(at)
            until = db.scalar(ahead.offset(_ROWS_AT_ONCE).limit(1))
            rows = db.execute(query.where(at >= after, at < (until or last))).all()
        yield from rows
        if not until:
            return
        after = until


def _spans(db: Connection, records: Records, edges: Sequence[float]) -> tuple[Any, tuple[ColumnElement[bool], ...]]:
    """A table of the spans, and what puts a reading within one. They travel as one value, so the query is cached."""
    at = records.readings.c.captured_at
    pairs, pair = literal(list(pairwise(map(format_time, edges))), JSON), column("value", JSON)
    if db.dialect.name == "sqlite":
        each = func.json_each(pairs).table_valued(pair, "key")
        number: ColumnElement[int] = each.c.key
    else:
        each = func.json_array_elements(pairs).table_valued(pair, with_ordinality="place").render_derived()
        number = each.c.place - 1
    opens, closes = (cast(each.c.value[end].as_string(), at.type) for end in (0, 1))
    spans = select(number.label("n"), opens.label("opens"), closes.label("closes"))
    bounds = spans.cte("spans").prefix_with("MATERIALIZED")
    return bounds, (
        records.rows_of(records.readings),
        at >= bounds.c.opens,
        at < bounds.c.closes,
        records.readings.c.time_sure,
    )
