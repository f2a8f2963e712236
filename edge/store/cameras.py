"""Each camera's row at each site: its counts, which readings are its newest, and what the assessor remembers."""

import json
from functools import cache
from typing import Any

from sqlalchemy import Connection, Executable, bindparam, select
from sqlalchemy.dialects.sqlite import insert

from edge.assess.alarms import Alarms
from edge.assess.history import History, Memory, Received
from edge.reading import parse_time
from edge.store import history
from edge.store.schema import TO_JUDGE, cameras, readings
from edge.system.clock import Timing

_IS_CAMERA = (cameras.c.site == bindparam("site")) & (cameras.c.name == bindparam("camera"))
_RECEIVED = select(*history.COLUMNS, *(readings.c[name] for name in Timing._fields))
_RECEIVED = _RECEIVED.where(readings.c.n == bindparam("n"))

_ROWS = """
    SELECT round((julianday(captured_at) - 2440587.5) * 86400, 3), id, n, arrived_at, time_sure,
        status, model || geometry, coverage, in_system_px, out_system_px, barrier_visible
    FROM readings"""
_SURE = f"SELECT n FROM readings INDEXED BY readings_to_judge WHERE site = :site AND camera = :camera AND {TO_JUDGE}"
# The last 24 readings, then the last of each ten minutes, so that a camera read every second costs no more.
_TIMED = f"""
    WITH RECURSIVE walk(n, count) AS (
        SELECT :n, 1
        UNION ALL
        SELECT iif(
            count < 24,
            ({_SURE} AND captured_at <= last.captured_at AND (captured_at < last.captured_at OR n < last.n)
                ORDER BY captured_at DESC, n DESC LIMIT 1),
            ({_SURE} AND captured_at < substr(last.captured_at, 1, 15) ORDER BY captured_at DESC LIMIT 1)
        ), count + 1
        FROM walk JOIN readings AS last USING (n) WHERE count < 400
    ) {_ROWS} JOIN walk USING (n) ORDER BY count"""
_UNTIMED = f"{_ROWS} WHERE camera = :camera AND box = :box AND seq <= :seq AND +site = :site ORDER BY seq DESC LIMIT 24"


def load_history(db: Connection, site: str, camera: str) -> History:
    *pointers, memory, seq, event_seq, amendment_seq = get(
        db, site, camera, "latest", "latest_good", "last_upload", "memory", "seq", "event_seq", "amendment_seq"
    )
    found = {row: received(db, row) for row in set(pointers)}
    newest, newest_good, last_upload = (found[row] for row in pointers)
    rows = []
    if newest:
        names = {**vars(newest.reading), "n": pointers[0]}
        rows = db.connection.cursor().execute(_TIMED if newest.reading.time_sure else _UNTIMED, names).fetchall()
    counts = history.box(db), seq or 0, event_seq or 0, amendment_seq or 0
    return History(rows[::-1], newest, newest_good, last_upload, _as_memory(memory), *counts)


def save_memory(db: Connection, site: str, camera: str, memory: Memory) -> None:
    flat = {**vars(memory), "alarms": sorted(memory.alarms.active), "boom": memory.alarms.boom_before_breach}
    put(db, site, camera, memory=json.dumps(flat))


def received(db: Connection, row: int | None) -> Received | None:
    values = db.execute(_RECEIVED, {"n": row}).first() if row else None
    if values is None:
        return None
    reading, timing = history.as_reading(values), Timing(*values[len(history.COLUMNS) :])
    if timing.boot is None and reading.time_sure:  # The first release noted no arrival.
        timing = Timing(parse_time(reading.captured_at))
    return Received(reading, timing)


def sites(db: Connection) -> set[str]:
    """Every site that this database has had."""
    return set(db.scalars(select(cameras.c.site)))


def get(db: Connection, site: str, camera: str, *columns: str) -> Any:
    return db.execute(_getter(columns), {"site": site, "camera": camera}).first() or [None] * len(columns)


def put(db: Connection, site: str, camera: str, **values: object) -> None:
    db.execute(_putter(tuple(values)), {"site": site, "name": camera, **values})


def _as_memory(text: str | None) -> Memory:
    flat = json.loads(text or "{}")
    alarms = Alarms(frozenset(flat.pop("alarms", ())), flat.pop("boom", None))
    return Memory(alarms, arrivals=tuple(flat.pop("arrivals", ())), **flat)


@cache
def _getter(columns: tuple[str, ...]) -> Executable:
    return select(*(cameras.c[name] for name in columns)).where(_IS_CAMERA)


@cache
def _putter(columns: tuple[str, ...]) -> Executable:
    new = insert(cameras)
    return new.on_conflict_do_update(["site", "name"], set_={name: new.excluded[name] for name in columns})
