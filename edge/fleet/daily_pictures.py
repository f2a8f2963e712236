"""A small picture of each camera on each day, for the month's report. Only sites that send pictures have any."""

import json
from contextlib import suppress
from datetime import date, datetime

from sqlalchemy import Connection, select

from edge.arrays import at_most
from edge.capture.decode import CorruptFrame, Frame, encode_jpeg
from edge.config.units import DAY
from edge.fleet.database import put
from edge.fleet.schema import daily_pictures, latest
from edge.publish.picture import STRIP_PX
from edge.words import zone_named

_KEPT_SECONDS = 100 * DAY
_SETTLED_HOUR = 11
"""The day's picture is the first from this hour on, or else the last before it."""


def note(db: Connection, site: str, camera: str, jpeg: bytes, now: float) -> None:
    table = daily_pictures
    state = db.scalar(select(latest.c.payload).filter_by(site=site, camera=camera, leaf="state"))
    zone = zone_named(json.loads(state or "{}").get("timezone", "UTC"))
    key = {"site": site, "camera": camera, "day": str(datetime.fromtimestamp(now, zone).date())}
    kept_at = db.scalar(select(table.c.at).filter_by(**key))
    if kept_at is None:
        db.execute(table.delete().filter_by(site=site, camera=camera).where(table.c.at < now - _KEPT_SECONDS))
    if kept_at is None or datetime.fromtimestamp(kept_at, zone).hour < _SETTLED_HOUR:
        with suppress(CorruptFrame):
            frame = Frame.parse(jpeg)
            put(db, table, [key | {"at": now, "jpeg": encode_jpeg(frame.pixels(at_most(frame.size_wh, STRIP_PX)), 60)}])


def between(db: Connection, site: str, camera: str, start: float, end: float) -> list[tuple[date, bytes]]:
    table = daily_pictures
    query = (
        select(table.c.day, table.c.jpeg)
        .filter_by(site=site, camera=camera)
        .where(table.c.at >= start, table.c.at < end)
    )
    return [(date.fromisoformat(day), jpeg) for day, jpeg in db.execute(query.order_by(table.c.day))]
