"""Additions and corrections to a camera's past. Each is numbered, and waits here until the broker has it.

A row names its record, and does not copy it, so what is sent is always the record as it stands.
"""

from collections.abc import Collection, Sequence
from typing import Literal

from sqlalchemy import Connection, select

from edge.reading import EXTRACTION_FIELDS, FIELDS, IMPORTED, to_json
from edge.store import cameras, history, schema
from edge.store.database import recall, remember
from edge.store.schema import amendments, extractions, readings

UNSENT = amendments.c.queued.is_not(None)
_LAST_PLACE = "last place of an amendment"


def add(db: Connection, site: str, camera: str, of: Literal["reading", "extraction"], keys: Sequence[object]) -> None:
    """`keys` are the rows of readings, or the `id` of extractions."""
    if not keys:
        return
    seq, place = cameras.get(db, site, camera, "amendment_seq")[0] or 0, _take_places(db, len(keys))
    rows = [
        {"site": site, "camera": camera, "seq": seq + n, "queued": place + n, of: key} for n, key in enumerate(keys, 1)
    ]
    db.execute(amendments.insert(), rows)
    cameras.put(db, site, camera, amendment_seq=seq + len(rows))


def has_waiting(db: Connection, site: str, camera: str) -> bool:
    query = select(amendments.c.seq).where(amendments.c.site == site, amendments.c.camera == camera, UNSENT)
    return db.execute(query.limit(1)).first() is not None


def waiting(db: Connection, site: str, camera: str, after: int, limit: int) -> list[tuple[int, str]]:
    """Places in the queue, and payloads."""
    columns = *history.COLUMNS, *(extractions.c[name] for name in EXTRACTION_FIELDS)
    query = select(amendments.c.queued, amendments.c.seq, *columns).outerjoin_from(amendments, readings)
    query = query.outerjoin_from(amendments, extractions).order_by(amendments.c.queued).limit(limit)
    rows = db.execute(
        query.where(amendments.c.site == site, amendments.c.camera == camera, amendments.c.queued > after)
    )
    names = {"site": site, "camera": camera, "box": history.box(db)}

    def payload(seq: int, values: Sequence[object]) -> str:
        reading, extraction = _record(FIELDS, values[: len(FIELDS)]), _record(EXTRACTION_FIELDS, values[len(FIELDS) :])
        return to_json(names | {"seq": seq, "reading": reading, "extraction": extraction})

    return [(place, payload(seq, values)) for place, seq, *values in rows]


def acknowledge(db: Connection, places: Collection[int]) -> None:
    if places:
        db.execute(amendments.update().where(amendments.c.queued.in_(places)).values(queued=None))


def resend(db: Connection, site: str, camera: str, first: int, last: int) -> None:
    chosen = amendments.c.site == site, amendments.c.camera == camera, amendments.c.seq.between(first, last), ~UNSENT
    place = _take_places(db, max(last - first + 1, 0))
    db.execute(amendments.update().where(*chosen).values(queued=amendments.c.seq + (place - first + 1)))


def list_afresh(db: Connection) -> None:
    """For a salvaged database, whose list may have holes: one amendment for each record that has ever needed one."""
    db.execute(amendments.delete())
    db.execute(schema.cameras.update().values(amendment_seq=0))
    amended = (readings.c.box == IMPORTED) | readings.c.remeasured_at.is_not(None)
    for site, camera in db.execute(select(schema.cameras.c.site, schema.cameras.c.name)).all():
        own = readings.c.site == site, readings.c.camera == camera
        add(db, site, camera, "reading", db.scalars(select(readings.c.n).where(*own, amended)).all())
        add(
            db,
            site,
            camera,
            "extraction",
            db.scalars(select(extractions.c.id).filter_by(site=site, camera=camera)).all(),
        )


def _record(names: Sequence[str], values: Sequence[object]) -> dict[str, object] | None:
    return dict(zip(names, values, strict=True)) if values[0] else None


def _take_places(db: Connection, count: int) -> int:
    """The place before them. Places only grow, since a publisher asks for those after the last that it fetched."""
    last: int = recall(db, _LAST_PLACE) or 0
    remember(db, _LAST_PLACE, last + count)
    return last
