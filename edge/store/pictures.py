"""Kept pictures, which are the first thing to go when the disk fills."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, bindparam, func, select

from edge.config.schema import StorageConfig
from edge.config.units import DAY
from edge.reading import Reading, format_time
from edge.store.clock import load_clock
from edge.store.schema import cameras, pictures, readings
from edge.system.clock import RELEASED, Moment

_BATCH = 200
_PINNED_SECONDS = 365 * DAY
_NOTE = pictures.insert()
_SET_MARKS = pictures.update().where(pictures.c.reading == bindparam("row"))


class Marked(NamedTuple):
    """A kept picture, and what to draw over it."""

    path: str
    marks: bytes | None = None
    row: int | None = None
    reading_id: str | None = None
    captured_at: str = ""
    remeasured_at: str | None = None


def picture_path(reading: Reading) -> str:
    """Relative to `data_dir`."""
    day, clock = reading.captured_at[:10], reading.captured_at[:19].replace(":", "")
    return f"pictures/{reading.camera}/{day}/{clock}Z_{reading.id[:8]}.jpg"


def note(db: Connection, reading: Reading, row: int, marks: bytes | None, now: Moment) -> None:
    db.execute(_NOTE, {"reading": row, "path": picture_path(reading), "kept_at": now.steady, "marks": marks})


def set_marks(db: Connection, row: int, marks: bytes | None) -> None:
    db.execute(_SET_MARKS, {"row": row, "marks": marks})


def of_latest(db: Connection, site: str, camera: str, *, good: bool = False) -> Marked | None:
    """The picture of the newest reading, or of the newest good one, if it is still kept."""
    row = select(cameras.c.latest_good if good else cameras.c.latest)
    return _find(db, _picture_of(row.where(cameras.c.site == site, cameras.c.name == camera)))


def of_reading(db: Connection, reading_id: str | None) -> Marked | None:
    return _find(db, _picture_of(select(readings.c.n).where(readings.c.id == reading_id).correlate(None)))


def nearest(db: Connection, site: str, camera: str, at: float, within: float) -> Marked | None:
    """That of the good reading nearest to this time."""
    first, middle, last = map(format_time, (at - within, at, at + within))
    return _find(db, _nearest_query(), site=site, camera=camera, first=first, middle=middle, last=last)


def pin(db: Connection, picture: Marked) -> None:
    """An event's picture counts as a year younger, so it outlasts the others."""
    last_sure = load_clock(db).last_sure
    kept_at = ((last_sure and last_sure.steady) or RELEASED) + _PINNED_SECONDS
    db.execute(pictures.update().where(pictures.c.reading == picture.row).values(kept_at=kept_at))


@cache
def _nearest_query() -> Select[Any]:
    """A report asks for each day of each camera, and building the query takes longer than running it."""
    time = readings.c.captured_at
    good = select(readings.c.n).join(pictures).where(readings.c.coverage.is_not(None))
    good = good.where(readings.c.site == bindparam("site"), readings.c.camera == bindparam("camera"))
    good = good.where(time.between(bindparam("first"), bindparam("last")))
    distance = func.abs(func.julianday(time) - func.julianday(bindparam("middle")))
    return _picture_of(good.order_by(distance).limit(1).correlate(None))


def _picture_of(row: Select[Any]) -> Select[Any]:
    query = select(pictures.c.path, pictures.c.marks, pictures.c.reading)
    query = query.add_columns(readings.c.id, readings.c.captured_at, readings.c.remeasured_at).join(readings)
    return query.where(pictures.c.reading == row.scalar_subquery())


def _find(db: Connection, query: Select[Any], **values: str) -> Marked | None:
    found = db.execute(query, values).first()
    return Marked(*found) if found else None


def free_bytes(data_dir: Path) -> int:
    return shutil.disk_usage(data_dir).free


def write_picture(path: Path, data: bytes) -> None:
    """Raises OSError, and then leaves no part of the file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        path.write_bytes(data)
    except OSError:
        path.unlink(missing_ok=True)
        raise


def prune(db: Connection, data_dir: Path, rules: StorageConfig, now: Moment) -> bool:
    """Delete one batch: the oldest while space is short, then the expired. Returns whether to go on."""
    query = select(pictures.c.reading, pictures.c.path).limit(_BATCH)
    doomed = []
    if free_bytes(data_dir) < rules.min_free:
        for row in db.execute(query.order_by(pictures.c.kept_at, pictures.c.reading)).all():
            doomed.append(_delete(data_dir, row))
            if free_bytes(data_dir) >= rules.min_free:
                break
    elif now.steady:
        db.execute(pictures.update().where(pictures.c.kept_at.is_(None)).values(kept_at=now.steady))
        expired: Sequence[Any] = db.execute(query.where(pictures.c.kept_at < now.steady - rules.keep_pictures)).all()
        doomed = [_delete(data_dir, row) for row in expired]
    if doomed:
        db.execute(pictures.delete().where(pictures.c.reading.in_(doomed)))
    return len(doomed) == _BATCH


def _delete(data_dir: Path, row: Any) -> int:
    path = data_dir / row.path
    with suppress(OSError):
        path.unlink(missing_ok=True)
        path.parent.rmdir()  # Succeeds for the last picture of a day.
    return int(row.reading)
