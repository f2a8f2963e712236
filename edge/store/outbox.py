"""Readings, events and amendments that the broker has yet to acknowledge."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from sqlalchemy import Connection, func, select

from edge.reading import EVENT_FIELDS, FIELDS, Reading, format_time, to_json
from edge.store import amendments
from edge.store.database import revision
from edge.store.history import COLUMNS
from edge.store.schema import REVISION, cameras, events, outbox, past_events, readings
from edge.system.clock import AHEAD_SECONDS, Moment

MAX_RESEND = 100_000

Leaf = Literal["event", "past_event", "reading", "amendment"]
"""The last level of a topic. Each has its own numbering. An old event has its own, so that it calls nobody."""
_UNSENT = events.c.sent.is_(False)
_ENQUEUE = outbox.insert()


class Queue(NamedTuple):
    """What waits for one topic. A reading goes out under the names that it was measured with."""

    site: str
    camera: str
    leaf: Leaf


def enqueue(db: Connection, reading: Reading, row: int, undated: Moment | None) -> None:
    unsure = {"boot": undated.boot, "uptime": undated.uptime} if undated and not undated.sure else {}
    db.execute(_ENQUEUE, {"site": reading.site, "camera": reading.camera, "reading": row, **unsure})


def queues(db: Connection) -> list[Queue]:
    """Those that are not empty. Includes cameras and sites that have since left the config."""
    has_readings = select(outbox.c.n).where(outbox.c.site == cameras.c.site, outbox.c.camera == cameras.c.name).exists()
    with_events = db.execute(select(events.c.site, events.c.camera).where(_UNSENT).distinct())
    found = [Queue(site, camera, "event") for site, camera in with_events]
    asked_for = db.execute(select(events.c.site, events.c.camera).join_from(past_events, events).distinct())
    found += [Queue(site, camera, "past_event") for site, camera in asked_for]
    with_readings = db.execute(select(cameras.c.site, cameras.c.name).where(has_readings))
    found += [Queue(site, camera, "reading") for site, camera in with_readings]
    amended = db.execute(select(cameras.c.site, cameras.c.name).where(cameras.c.amendment_seq > 0)).all()
    return found + [
        Queue(site, camera, "amendment") for site, camera in amended if amendments.has_waiting(db, site, camera)
    ]


def waiting(db: Connection, queue: Queue, after: int, limit: int) -> list[tuple[int, str]]:
    """Numbers and payloads, in the order to send them."""
    if queue.leaf == "amendment":
        return amendments.waiting(db, queue.site, queue.camera, after, limit)
    event_columns = [events.c[name] for name in EVENT_FIELDS]
    if queue.leaf == "event":
        number, named, query = events.c.n, events, select(events.c.n, *event_columns).where(_UNSENT)
    elif queue.leaf == "past_event":
        number, named, query = (
            past_events.c.n,
            events,
            select(past_events.c.n, *event_columns).join_from(past_events, events),
        )
    else:
        number, named, query = outbox.c.n, outbox, select(outbox.c.n, *COLUMNS).join_from(outbox, readings)
    query = query.where(named.c.site == queue.site, named.c.camera == queue.camera, number > after)
    rows = db.execute(query.order_by(number).limit(limit))
    names = FIELDS if queue.leaf == "reading" else EVENT_FIELDS
    return [(n, to_json(dict(zip(names, values, strict=True)))) for n, *values in rows]


def backlog(db: Connection) -> int:
    counts = [select(func.count()).select_from(outbox), select(func.count()).where(_UNSENT)]
    if revision(db) == REVISION:  # `check` also looks at a database that is yet to be upgraded.
        counts.append(select(func.count()).where(amendments.UNSENT))
    return sum(db.scalar(count) or 0 for count in counts)


def acknowledge(db: Connection, parcels: Collection[tuple[Leaf, int]]) -> None:
    db.execute(outbox.delete().where(outbox.c.n.in_([n for leaf, n in parcels if leaf == "reading"])))
    amendments.acknowledge(db, [n for leaf, n in parcels if leaf == "amendment"])
    if numbers := [n for leaf, n in parcels if leaf == "event"]:
        db.execute(events.update().where(events.c.n.in_(numbers)).values(sent=True))
    if numbers := [n for leaf, n in parcels if leaf == "past_event"]:
        db.execute(past_events.delete().where(past_events.c.n.in_(numbers)))


def acknowledge_events(db: Connection) -> None:
    db.execute(events.update().values(sent=True))


def resend(db: Connection, queue: Queue, box: str, first: int, last: int) -> None:
    """Queue a range of `seq` again. What is still waiting is not queued twice."""
    if queue.leaf == "amendment":  # They keep their numbers when `box` changes.
        amendments.resend(db, queue.site, queue.camera, first, min(last, first + MAX_RESEND - 1))
        return
    table = readings if queue.leaf == "reading" else events
    chosen = table.c.site == queue.site, table.c.camera == queue.camera, table.c.box == box
    rows = select(table.c.site, table.c.camera, table.c.n).where(*chosen, table.c.seq.between(first, last))
    rows = rows.order_by(table.c.seq).limit(MAX_RESEND)
    if queue.leaf == "reading":
        db.execute(outbox.insert().prefix_with("OR IGNORE").from_select(["site", "camera", "reading"], rows))
    else:
        rows = rows.with_only_columns(events.c.n).where(events.c.sent)
        db.execute(past_events.insert().prefix_with("OR IGNORE").from_select(["event"], rows))


def has_undated(db: Connection, boot: str) -> bool:
    return db.execute(select(outbox.c.n).where(outbox.c.boot == boot).limit(1)).first() is not None


def redate(db: Connection, now: Moment) -> None:
    """Now that the clock is sure, date this boot's unsent readings by how long ago their pictures came."""
    undated = outbox.c.boot == now.boot
    query = select(readings.c.n, readings.c.id, readings.c.captured_at, readings.c.time_sure, outbox.c.uptime)
    for row, reading_id, dated, by_camera, uptime in db.execute(query.join_from(outbox, readings).where(undated)).all():
        arrived_at = now.booted_at + uptime
        this_reading = readings.update().where(readings.c.n == row)
        db.execute(this_reading.values(arrived_at=arrived_at))
        if not by_camera or dated > format_time(arrived_at + AHEAD_SECONDS):
            right = format_time(arrived_at)
            db.execute(this_reading.values(captured_at=right, time_sure=not by_camera, uptime=uptime))
            db.execute(events.update().where(_UNSENT, events.c.reading_id == reading_id).values(at=right))
    db.execute(outbox.update().where(undated).values(boot=None, uptime=None))
