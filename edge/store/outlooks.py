"""Each camera's alarms and trend, judged from its stored readings, and the events that record each change."""

import json
import logging
import uuid
from collections.abc import Iterable
from dataclasses import astuple
from functools import cache
from typing import Any

from sqlalchemy import Connection, Executable, bindparam, select
from sqlalchemy.dialects.sqlite import insert

from edge.assess.alarms import KINDS, Outlook, judge
from edge.assess.arrivals import is_silent, with_arrivals
from edge.assess.series import Series
from edge.assess.trend import Trend
from edge.reading import Kind, Reading, format_time
from edge.store import history, pictures
from edge.store.schema import events, outlooks

log = logging.getLogger(__name__)

_FIGURES = """
    SELECT round((julianday(captured_at) - 2440587.5) * 86400, 3) AS at, status, model || geometry,
        coverage, in_system_px, out_system_px, barrier_visible
    FROM readings"""
_SURE = "SELECT n FROM readings WHERE camera = :camera AND time_sure"
# The last 24 readings, then the last of each ten minutes, so that a camera read every second costs no more.
_TIMED = f"""
    WITH RECURSIVE walk(n, count) AS (
        SELECT n, 1 FROM readings WHERE id = :id
        UNION ALL
        SELECT iif(
            count < 24,
            ({_SURE} AND captured_at <= last.captured_at AND (captured_at < last.captured_at OR n < last.n)
                ORDER BY captured_at DESC, n DESC LIMIT 1),
            ({_SURE} AND captured_at < substr(last.captured_at, 1, 15) ORDER BY captured_at DESC LIMIT 1)
        ), count + 1
        FROM walk JOIN readings AS last USING (n) WHERE count < 400
    ) {_FIGURES} JOIN walk USING (n) ORDER BY count"""
_UNTIMED = f"{_FIGURES} WHERE camera = :camera AND box = :box ORDER BY seq DESC LIMIT 24"


def review(db: Connection, newest: Reading, full_at: float | None) -> None:
    names = {"camera": newest.camera, "id": newest.id, "box": newest.box}
    rows = db.connection.cursor().execute(_TIMED if newest.time_sure else _UNTIMED, names).fetchall()
    standing = current(db, newest.camera).alarms
    try:
        alarms, trend = judge(Series.of(rows[::-1], timed=newest.time_sure), standing, full_at)
    except ArithmeticError, LookupError, ValueError:  # No fault in the judging may cost the reading.
        log.exception("%s: judging the trend failed", newest.camera)
        alarms, trend = standing, None
    _put(db, newest.camera, alarms=json.dumps(sorted(alarms)), trend=trend and json.dumps(astuple(trend)))
    for kind in KINDS:
        if kind in alarms ^ standing:
            _record(db, newest.site, newest.camera, kind, newest.captured_at, raised=kind in alarms)


def current(db: Connection, camera: str) -> Outlook:
    alarms, trend = (json.loads(text or "[]") for text in _get(db, camera, "alarms", "trend"))
    return Outlook(frozenset(alarms), Trend(*trend) if trend else None)


def arrivals(db: Connection, camera: str) -> list[float]:
    return list(json.loads(_get(db, camera, "arrivals")[0] or "[]"))


def note_arrivals(db: Connection, camera: str, times: Iterable[float]) -> None:
    _put(db, camera, arrivals=json.dumps(with_arrivals(arrivals(db, camera), map(round, times))))


def judge_silence(db: Connection, site: str, camera: str, now: float, poll: float) -> bool:
    """For a poll that found nothing new. Returns whether that raised the blind-camera alarm."""
    known, standing = arrivals(db, camera), current(db, camera).alarms
    if not known:
        note_arrivals(db, camera, [now])  # The wait for a first upload starts here.
    elif "blind_camera" not in standing and is_silent(known, now, poll):
        _put(db, camera, alarms=json.dumps(sorted({*standing, "blind_camera"})))
        _record(db, site, camera, "blind_camera", format_time(now), raised=True)
        return True
    return False


def keep_marks(db: Connection, camera: str, marks: bytes | None) -> None:
    _put(db, camera, marks=marks)


def last_measured(db: Connection, camera: str) -> pictures.Marked | None:
    """The picture of the newest good reading, if it is still kept."""
    path = pictures.of_latest(db, camera, good=True)
    return pictures.Marked(path, _get(db, camera, "marks")[0]) if path else None


def _record(db: Connection, site: str, camera: str, kind: Kind, at: str, *, raised: bool) -> None:
    newest = history.latest(db, camera)
    event = {"id": str(uuid.uuid4()), "site": site, "camera": camera, "kind": kind, "raised": raised, "at": at}
    path = None if newest and newest.status == "ok" else pictures.of_latest(db, camera)
    picture = pictures.Marked(path) if path else last_measured(db, camera)
    if picture:
        pictures.pin(db, camera, good=not path)
        event |= {"picture": picture.path, "marks": picture.marks}
    db.execute(events.insert(), {**event, "reading_id": newest and newest.id, "sent": False})


def _get(db: Connection, camera: str, *names: str) -> Any:
    return db.execute(_getter(names), {"name": camera}).first() or [None] * len(names)


def _put(db: Connection, camera: str, **values: object) -> None:
    db.execute(_putter(tuple(values)), {"camera": camera, **values})


@cache
def _getter(names: tuple[str, ...]) -> Executable:
    return select(*(outlooks.c[name] for name in names)).where(outlooks.c.camera == bindparam("name"))


@cache
def _putter(names: tuple[str, ...]) -> Executable:
    new = insert(outlooks)
    return new.on_conflict_do_update(["camera"], set_={name: new.excluded[name] for name in names})
