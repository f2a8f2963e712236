"""Questions about stored readings."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, select

from edge.measure.geometry import Geometry
from edge.reading import FIELDS, Reading
from edge.store.database import recall
from edge.store.schema import cameras, geometries, pictures, readings

COLUMNS = [readings.c[name] for name in FIELDS]
INSERT = readings.insert()
_NOTE_GEOMETRY = geometries.insert().prefix_with("OR IGNORE")
_BY_ID = select(readings.c.n).where(readings.c.id == bindparam("id"))


def as_reading(values: Any) -> Reading:
    """From a row that starts with COLUMNS."""
    return Reading(**dict(zip(FIELDS, values, strict=False)))


def each_reading(db: Connection) -> Iterator[Reading]:
    return map(as_reading, each_row(db))


def each_row(db: Connection, since: str | None = None, camera: str | None = None) -> Iterable[Any]:
    """COLUMNS, oldest first, in constant memory."""
    query = select(*COLUMNS).where(*narrowed(since, camera)).order_by(readings.c.captured_at, readings.c.n)
    return db.execute(query).yield_per(1000)


def narrowed(since: str | None, camera: str | None) -> list[ColumnElement[bool]]:
    return [*([readings.c.captured_at >= since] if since else []), *([readings.c.camera == camera] if camera else [])]


def note_geometry(db: Connection, geometry: Geometry | None) -> None:
    """So that a picture can be measured again in the region of its own time."""
    if geometry:
        db.execute(_NOTE_GEOMETRY, {"digest": geometry.digest, "config_keys": json.dumps(geometry.as_keys())})


def latest(db: Connection, site: str, camera: str) -> Reading | None:
    query = select(*COLUMNS).join_from(cameras, readings, cameras.c.latest == readings.c.n)
    row = db.execute(query.where(cameras.c.site == site, cameras.c.name == camera)).first()
    return as_reading(row) if row else None


def is_stored(db: Connection, reading_id: str) -> bool:
    return db.scalar(_BY_ID, {"id": reading_id}) is not None


def box(db: Connection) -> str | None:
    known = recall(db, "box")
    return str(known["name"]) if known else None


def kept_pictures(db: Connection, camera: str) -> list[tuple[Reading, str]]:
    """Each reading that still has its picture, and the picture's path under `data_dir`."""
    query = select(*COLUMNS, pictures.c.path).join_from(pictures, readings)
    rows = db.execute(query.where(readings.c.camera == camera).order_by(readings.c.n))
    return [(as_reading(row), row.path) for row in rows]
