"""Keeping count of each box's readings and events, and choosing which missing ones to ask for."""

import json
from collections.abc import Collection, Iterable
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, Table, select

from edge.fleet import schema
from edge.fleet.database import put
from edge.fleet.stream import Stream

Counts = Literal["reading", "event", "amendment"]
_TABLES: dict[Counts, Table] = {
    "reading": schema.streams,
    "event": schema.event_streams,
    "amendment": schema.amendment_streams,
}
_ASKED_AT_ONCE = 100


class Key(NamedTuple):
    """What a `seq` counts within."""

    site: str
    camera: str
    box: str


class Progress(NamedTuple):
    """A box has got as far as `seq`."""

    key: Key
    seq: int
    arrived: bool
    """Whether this is that very reading or event, and not only word of it."""
    captured_at: float | None = None
    """For a new reading whose time is sure."""


class Request(NamedTuple):
    """A range of `seq` to ask a box for, both ends included."""

    key: Key
    of: Counts
    first: int
    last: int


def note(db: Connection, of: Counts, heard: Collection[Progress], now: float) -> None:
    if not heard:
        return
    table = _TABLES[of]
    keys = sorted({progress.key for progress in heard})
    known = _read(db.execute(select(table).where(table.c.site.in_({key.site for key in keys}))))
    streams = {key: known.get(key) or Stream() for key in keys}
    for progress in heard:
        streams[progress.key].hear(progress.seq, now, arrived=progress.arrived)
        if progress.captured_at is not None:
            streams[progress.key].note_capture(progress.captured_at, now)
    _save(db, table, streams)


def due_requests(db: Connection, now: float) -> list[Request]:
    requests = []
    for of, table in _TABLES.items():
        due = select(table).where(table.c.ask_at <= now).order_by(table.c.ask_at).limit(_ASKED_AT_ONCE)
        streams = _read(db.execute(due))
        requests += [Request(key, of, *gap) for key, stream in streams.items() for gap in stream.ask(now)]
        _save(db, table, streams)
    return requests


def ask_now(db: Connection, sites: Collection[str], now: float) -> None:
    """For boxes that have just connected. A broker may not have kept the last request for them while they slept."""
    for table in _TABLES.values() if sites else ():
        db.execute(table.update().where(table.c.site.in_(sites), table.c.asked > 0).values(ask_at=now))


def _read(rows: Iterable[Any]) -> dict[Key, Stream]:
    return {
        Key(site, camera, box): Stream(highest, json.loads(gaps), *rest)
        for site, camera, box, highest, gaps, *rest in rows
    }


def _save(db: Connection, table: Table, streams: dict[Key, Stream]) -> None:
    rows = [{**key._asdict(), **vars(stream), "gaps": json.dumps(stream.gaps)} for key, stream in streams.items()]
    put(db, table, rows)
