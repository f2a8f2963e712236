"""Writing a camera's past: imported readings, and new figures for old ones. Nothing here raises an alarm."""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, func, select

from edge.reading import FIGURES, IMPORTED, Reading, format_time, parse_time
from edge.store import amendments, cameras, history, pictures
from edge.store.schema import earlier_figures, geometries, readings
from edge.store.schema import pictures as kept
from edge.system.clock import Moment

_FIT = readings.c.status.not_in(("frozen", "corrupt", "unreachable"))
"""A frozen picture shows an earlier time, which only the pictures around it can tell."""
_KEEP = earlier_figures.insert()
_REPLACE = readings.update().where(readings.c.n == bindparam("row"))


class Measured(NamedTuple):
    reading: Reading
    marks: bytes | None
    has_picture: bool = True


def any_stored(db: Connection, ids: Collection[str]) -> bool:
    return db.scalar(select(readings.c.n).where(readings.c.id.in_(ids)).limit(1)) is not None


def add_imported(db: Connection, site: str, camera: str, batch: Sequence[Measured], now: Moment) -> list[Measured]:
    """Returns those that were not there yet."""
    imported = readings.c.camera == camera, readings.c.box == IMPORTED
    seq = db.scalar(select(func.max(readings.c.seq)).where(*imported)) or 0
    added: dict[int, Measured] = {}
    for own in batch:
        if not history.is_stored(db, own.reading.id):
            row = db.execute(
                history.INSERT, vars(replace(own.reading, box=IMPORTED, seq=seq + len(added) + 1))
            ).lastrowid
            added[row] = own
            if own.has_picture:
                pictures.note(db, own.reading, row, own.marks, now)
    amendments.add(db, site, camera, "reading", list(added))
    return list(added.values())


def count_readings(db: Connection, site: str, camera: str, since: str) -> tuple[int, int]:
    """All of them, and those that have a picture fit to be measured."""
    query = select(func.count(), func.count(kept.c.path).filter(_FIT)).outerjoin_from(readings, kept)
    total, fit = db.execute(query.where(*_of(site, camera, since))).one()
    return total, fit


def fit_pictures(
    db: Connection, site: str, camera: str, since: str, after: Reading | None, limit: int, *, newest_first: bool = False
) -> list[tuple[Reading, str]]:
    """The next few of those readings in time, each with its picture's path under `data_dir`."""
    at = readings.c.captured_at
    query = select(*history.COLUMNS, kept.c.path).join_from(readings, kept)
    query = query.where(*_of(site, camera, after.captured_at if after else since), _FIT)
    if after:
        query = query.where((at > after.captured_at) | (readings.c.id > after.id))
    rows = db.execute(query.order_by(at.desc() if newest_first else at, readings.c.id).limit(limit))
    return [(history.as_reading(row), row.path) for row in rows]


def replace_figures(db: Connection, site: str, camera: str, batch: Sequence[Measured], now: Moment) -> None:
    """Each reading's present figures are kept, with the model that made them."""
    rows = []
    for reading, marks, _ in batch:
        columns = (readings.c[name] for name in ("n", *FIGURES, "remeasured_at"))
        row, *old, last_time = db.execute(select(*columns).where(readings.c.id == reading.id)).one()
        # The collector keeps the later of two versions, so even a wrong clock must give a later time.
        at = format_time(max(now.at_least, parse_time(last_time) + 1 if last_time else 0))
        db.execute(_KEEP, {"reading": row, "replaced_at": at, **dict(zip(FIGURES, old, strict=True))})
        db.execute(_REPLACE, {"row": row, "remeasured_at": at, **{name: getattr(reading, name) for name in FIGURES}})
        pictures.set_marks(db, row, marks)
        rows.append(row)
    amendments.add(db, site, camera, "reading", rows)
    _find_newest_good(db, site, camera, max((own.reading.captured_at for own in batch), default=""))


def earlier_rows(db: Connection, since: str | None, camera: str | None) -> Iterator[Any]:
    """As `history.each_row`, for the figures that were replaced. `remeasured_at` says when that was."""
    earlier = {name: earlier_figures.c[name] for name in FIGURES} | {"remeasured_at": earlier_figures.c.replaced_at}
    query = select(*(earlier.get(column.name, column) for column in history.COLUMNS))
    query = query.join_from(earlier_figures, readings).where(*history.narrowed(since, camera))
    yield from db.execute(query.order_by(readings.c.captured_at, earlier_figures.c.replaced_at)).yield_per(1000)


def geometry_keys(db: Connection, digest: str | None) -> dict[str, Any] | None:
    """The config's keys for the `geometry` of a reading. The first release did not keep them."""
    keys = db.scalar(select(geometries.c.config_keys).where(geometries.c.digest == digest))
    return json.loads(keys) if keys else None


def _of(site: str, camera: str, since: str) -> tuple[ColumnElement[bool], ...]:
    return readings.c.site == site, readings.c.camera == camera, readings.c.captured_at >= since


def _find_newest_good(db: Connection, site: str, camera: str, changed_until: str) -> None:
    """It may have lost its figures, or a later reading may have gained some."""
    latest, good = (cameras.received(db, row) for row in cameras.get(db, site, camera, "latest", "latest_good"))
    if latest is None or (good and good.reading.status == "ok" and good.reading.captured_at > changed_until):
        return
    at, since = readings.c.captured_at, good.reading.captured_at if good and good.reading.status == "ok" else ""
    query = select(readings.c.n).where(*_of(site, camera, since), at <= latest.reading.captured_at)
    query = query.where(readings.c.coverage.is_not(None), readings.c.box != IMPORTED)
    cameras.put(db, site, camera, latest_good=db.scalar(query.order_by(at.desc(), readings.c.n.desc()).limit(1)))
