"""Readings and events that the broker has yet to acknowledge."""

from collections.abc import Collection
from typing import Literal

from sqlalchemy import Connection, func, select

from edge.reading import EVENT_FIELDS, FIELDS, format_time, to_json
from edge.store.history import COLUMNS
from edge.store.schema import cameras, events, outbox, readings
from edge.system.clock import Moment

MAX_RESEND = 100_000

Leaf = Literal["event", "reading"]
"""The last level of a topic. Each has its own numbering."""
_UNSENT = events.c.sent.is_(False)
_ENQUEUE = outbox.insert()


def enqueue(db: Connection, camera: str, row: int, taken: Moment | None) -> None:
    unsure = {"boot": taken.boot, "uptime": taken.uptime} if taken and not taken.sure else {}
    db.execute(_ENQUEUE, {"camera": camera, "reading": row, **unsure})


def waiting_topics(db: Connection) -> list[tuple[str, Leaf]]:
    """Includes cameras that have since left the config."""
    waiting = select(outbox.c.n).where(outbox.c.camera == cameras.c.name).exists()
    alarmed = db.scalars(select(events.c.camera).where(_UNSENT).distinct())
    found: list[tuple[str, Leaf]] = [(camera, "event") for camera in alarmed]
    return found + [(camera, "reading") for camera in db.scalars(select(cameras.c.name).where(waiting))]


def waiting(db: Connection, camera: str, leaf: Leaf, after: int, limit: int) -> list[tuple[int, str]]:
    """Numbers and payloads, in the order to send them."""
    if leaf == "event":
        table, names = events, EVENT_FIELDS
        query = select(events.c.n, *(events.c[name] for name in names)).where(_UNSENT)
    else:
        table, names = outbox, FIELDS
        query = select(outbox.c.n, *COLUMNS).join_from(outbox, readings)
    rows = db.execute(query.where(table.c.camera == camera, table.c.n > after).order_by(table.c.n).limit(limit))
    return [(number, to_json(dict(zip(names, values, strict=True)))) for number, *values in rows]


def backlog(db: Connection) -> int:
    counts = select(func.count()).select_from(outbox), select(func.count()).where(_UNSENT)
    return sum(db.scalar(count) or 0 for count in counts)


def acknowledge(db: Connection, parcels: Collection[tuple[Leaf, int]]) -> None:
    db.execute(outbox.delete().where(outbox.c.n.in_([n for leaf, n in parcels if leaf == "reading"])))
    if numbers := [n for leaf, n in parcels if leaf == "event"]:
        db.execute(events.update().where(events.c.n.in_(numbers)).values(sent=True))


def resend(db: Connection, camera: str, box: str, first: int, last: int) -> None:
    """Queue a range of `seq` again. Readings that are still waiting are not queued twice."""
    chosen = select(readings.c.camera, readings.c.n).order_by(readings.c.seq).limit(MAX_RESEND)
    chosen = chosen.where(readings.c.camera == camera, readings.c.box == box, readings.c.seq.between(first, last))
    db.execute(outbox.insert().prefix_with("OR IGNORE").from_select(["camera", "reading"], chosen))


def has_undated(db: Connection, boot: str) -> bool:
    return db.execute(select(outbox.c.n).where(outbox.c.boot == boot).limit(1)).first() is not None


def redate(db: Connection, now: Moment) -> None:
    """Now that the clock is sure, date this boot's unsent readings by how long ago they were taken."""
    undated = outbox.c.boot == now.boot
    query = select(readings.c.n, readings.c.id, outbox.c.uptime).join_from(outbox, readings).where(undated)
    for row, reading_id, uptime in db.execute(query).all():
        right = format_time(now.booted_at + uptime)
        db.execute(readings.update().where(readings.c.n == row).values(captured_at=right, time_sure=True))
        db.execute(events.update().where(_UNSENT, events.c.reading_id == reading_id).values(at=right))
    db.execute(outbox.update().where(undated).values(boot=None, uptime=None))
