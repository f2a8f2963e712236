"""Appending a reading: its `seq`, its place as the newest, its picture, and the alarms that follow from it."""

from dataclasses import replace
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, select

from edge.reading import Reading, format_time
from edge.store import history, outlooks, pictures
from edge.store.schema import cameras, readings
from edge.system.clock import Moment

_POINTERS = select(cameras).where(cameras.c.name == bindparam("camera"))
_SET_POINTERS = cameras.insert().prefix_with("OR REPLACE")
_INSERT = readings.insert()


class Extras(NamedTuple):
    """What comes with a reading, but is no part of the record."""

    full_at: float | None = None
    marks: bytes | None = None
    """What to draw over its picture."""
    jpeg: bytes | None = None


def append(
    db: Connection, reading: Reading, box: str, extras: Extras, now: Moment | None = None
) -> tuple[Reading, int]:
    """Returns the reading as stored, and its row. The caller writes the picture's file, after the commit."""
    known = db.execute(_POINTERS, {"camera": reading.camera}).first()
    pointers: dict[str, Any] = known._asdict() if known else {"name": reading.camera, "seq": 0}
    pointers["seq"] += 1
    reading = replace(reading, seq=pointers["seq"], box=box)
    row = db.execute(_INSERT, vars(reading)).lastrowid
    for pointer in ("latest", "latest_good") if reading.status == "ok" else ("latest",):
        if reading.file is None or _supersedes(
            reading, history.latest(db, reading.camera, good=pointer != "latest"), now
        ):
            pointers[pointer] = row
    db.execute(_SET_POINTERS, pointers)
    if extras.jpeg:
        pictures.note(db, reading, row, now)
    if pointers.get("latest_good") == row:
        outlooks.keep_marks(db, reading.camera, extras.marks)
    if pointers.get("latest") == row:
        outlooks.review(db, reading, extras.full_at)
    return reading, row


def _supersedes(upload: Reading, latest: Reading | None, now: Moment | None) -> bool:
    """A late upload only fills in history. Where times cannot be compared, the last to arrive is newest."""
    if not latest or not (upload.time_sure and latest.time_sure):
        return True
    in_the_future = now is not None and now.sure and latest.captured_at > format_time(now.wall + 3600)
    return in_the_future or upload.captured_at >= latest.captured_at
