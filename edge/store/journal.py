"""Appending a reading: its `seq`, its place as the newest, and its picture."""

from dataclasses import replace
from typing import NamedTuple

from sqlalchemy import Connection

from edge.assess.history import Received
from edge.measure.geometry import Geometry
from edge.reading import Reading, format_time
from edge.store import cameras, history, pictures
from edge.system.clock import AHEAD_SECONDS, Moment, Timing


class Extras(NamedTuple):
    """What comes with a reading, but is no part of the record."""

    timing: Timing = Timing()
    undated: Moment | None = None
    """When the picture came, if the clock was unsure then. The reading is dated by this once the clock is sure."""
    marks: bytes | None = None
    """What to draw over its picture."""
    jpeg: bytes | None = None
    geometry: Geometry | None = None


def append(db: Connection, reading: Reading, box: str, extras: Extras, now: Moment) -> tuple[Reading, int]:
    """Returns the reading as stored, and its row. The caller writes the picture's file, after the commit."""
    site, camera = reading.site, reading.camera
    seq, latest, latest_good, last_upload = cameras.get(db, site, camera, "seq", "latest", "latest_good", "last_upload")
    reading = replace(reading, seq=(seq or 0) + 1, box=box)
    row = db.execute(history.INSERT, {**vars(reading), **extras.timing._asdict()}).lastrowid
    new, is_live = Received(reading, extras.timing), reading.file is None
    changes: dict[str, object] = {"seq": reading.seq}
    if is_live or _is_newer(new, cameras.received(db, latest), now):
        changes["latest"] = row
    if reading.status == "ok" and (is_live or _is_newer(new, cameras.received(db, latest_good), now)):
        changes["latest_good"] = row
    if not is_live and _came_later(new, cameras.received(db, last_upload), now):
        changes["last_upload"] = row
    cameras.put(db, site, camera, **changes)
    history.note_geometry(db, extras.geometry)
    if extras.jpeg:
        pictures.note(db, reading, row, extras.marks, now)
    return reading, row


def _is_newer(upload: Received, other: Received | None, now: Moment) -> bool:
    """A late upload only fills in history. Where times cannot be compared, the last to be stored is newest."""
    if other is None or not (_is_dated(upload) and _is_dated(other)):
        return True
    in_the_future = now.sure and other.reading.captured_at > format_time(now.wall + AHEAD_SECONDS)
    return in_the_future or upload.reading.captured_at >= other.reading.captured_at


def _is_dated(received: Received) -> bool:
    return received.reading.time_sure or received.timing.arrived_at is not None


def _came_later(upload: Received, other: Received | None, now: Moment) -> bool:
    """A poll takes its files in the order of their names, which a wrong camera clock upsets."""
    before = other.timing.arrived_at if other else None
    if before is None or upload.timing.arrived_at is None:
        return True
    return upload.timing.arrived_at >= before or before > now.wall + AHEAD_SECONDS
