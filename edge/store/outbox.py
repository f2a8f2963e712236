"""Readings that the broker has yet to acknowledge."""

from collections.abc import Collection

from sqlalchemy import Connection, func, select

from edge.clock import Moment
from edge.reading import Reading, format_time
from edge.store.history import COLUMNS, as_reading
from edge.store.schema import cameras, outbox, readings

MAX_RESEND = 100_000


def enqueue(db: Connection, camera: str, row: int, taken: Moment | None) -> None:
    unsure = {"boot": taken.boot, "uptime": taken.uptime} if taken and not taken.sure else {}
    db.execute(outbox.insert(), {"camera": camera, "reading": row, **unsure})


def waiting_cameras(db: Connection) -> list[str]:
    """Includes cameras that have since left the config."""
    waiting = select(outbox.c.n).where(outbox.c.camera == cameras.c.name).exists()
    return list(db.scalars(select(cameras.c.name).where(waiting)))


def waiting(db: Connection, camera: str, after: int, limit: int) -> list[tuple[int, Reading]]:
    """Outbox numbers and their readings, in the order to send them."""
    query = select(*COLUMNS, outbox.c.n).join_from(outbox, readings)
    query = query.where(outbox.c.camera == camera, outbox.c.n > after).order_by(outbox.c.n).limit(limit)
    return [(row.n, as_reading(row)) for row in db.execute(query)]


def backlog(db: Connection) -> int:
    return db.scalar(select(func.count()).select_from(outbox)) or 0


def acknowledge(db: Connection, numbers: Collection[int]) -> None:
    db.execute(outbox.delete().where(outbox.c.n.in_(numbers)))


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
    for row, uptime in db.execute(select(outbox.c.reading, outbox.c.uptime).where(undated)).all():
        right = {"captured_at": format_time(now.booted_at + uptime), "time_sure": True}
        db.execute(readings.update().where(readings.c.n == row).values(right))
    db.execute(outbox.update().where(undated).values(boot=None, uptime=None))
