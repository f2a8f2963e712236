"""Checking a batch of messages, and storing it in one transaction."""

import hashlib
import logging
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from pydantic import ValidationError
from sqlalchemy import Connection, Engine, exc, select, tuple_

from edge.config.units import DAY
from edge.errors import explain
from edge.fleet import daily_pictures, gaps, schema
from edge.fleet.database import insert_new, put, put_if_later, reason_for
from edge.fleet.gaps import Key, Progress
from edge.fleet.swaps import without_late_farewells
from edge.publish.connection import Incoming
from edge.publish.payloads import parse
from edge.reading import NAME, format_time, parse_time, to_json
from edge.store.calls import Call

log = logging.getLogger(__name__)

_TOPIC = re.compile(rf"({NAME})/(?:({NAME})/(reading|(?:past_)?event|amendment|state|picture)|(status|health|ended))")
_KEPT_BYTES = 16_384
_UNKNOWN_WORD = "Input should be"

_RECORDS = ("reading", "event", "amendment")
"""Every other message is retained, and only its last matters."""


class _Message(NamedTuple):
    site: str
    camera: str
    leaf: str
    record: Any
    payload: bytes
    retained: bool
    is_past: bool = False


def store(engine: Engine, prefix: str, batch: Sequence[Incoming], now: float) -> None:
    """Commits. A message that makes the commit fail, as some letters do in Latin-1, is found and set aside."""
    try:
        with engine.begin() as db:
            _store(db, prefix, batch, now)
    except Exception as error:
        if not _is_the_messages_fault(error):
            raise
        if len(batch) == 1:
            reason = reason_for(error) if isinstance(error, exc.DBAPIError) else f"{type(error).__name__}: {error}"
            with engine.begin() as db:
                _set_aside(db, [_refusal(batch[0], reason, now)])
        else:
            for half in (batch[: len(batch) // 2], batch[len(batch) // 2 :]):
                store(engine, prefix, half, now)


def _is_the_messages_fault(error: Exception) -> bool:
    """If it is the database's, trying again later will work."""
    if isinstance(error, exc.DBAPIError):
        return isinstance(error, exc.DataError | exc.IntegrityError)
    return not isinstance(error, exc.TimeoutError | OSError | MemoryError)


def _store(db: Connection, prefix: str, batch: Iterable[Incoming], now: float) -> None:
    sound, refused = [], []
    for incoming in batch:
        try:
            sound.append(_check(prefix, incoming))
        except ValueError as error:
            reason = explain(error) if isinstance(error, ValidationError) else str(error)
            refused.append(_refusal(incoming, reason, now))
    new = insert_new(db, schema.readings, [vars(message.record) for message in sound if message.leaf == "reading"])
    _amend(db, sound)
    _store_events(db, [message for message in sound if message.leaf == "event"], now)
    retained = [message for message in sound if message.leaf not in _RECORDS]
    _keep_latest(db, without_late_farewells(db, retained, now), now)
    for message in retained:
        if message.leaf == "picture" and message.payload and not message.retained:
            daily_pictures.note(db, message.site, message.camera, message.payload, now)
    _set_aside(db, refused)
    _count(db, sound, new, now)
    gaps.ask_now(db, {message.site for message in sound if message.record == "online" and not message.retained}, now)


def _store_events(db: Connection, messages: Sequence[_Message], now: float) -> None:
    """One that was asked for again calls only those who would have heard of it at the time."""
    new = insert_new(db, schema.events, [vars(message.record) for message in messages])
    for message in messages:
        event = message.record
        if event.raised and (event.id, event.site) in new:
            at = parse_time(event.at)
            call = Call(event.site, event.id, event.camera, event.kind, event.at, event.reading_id)
            schema.call_queue.add(db, call, now, happened_at=at if message.is_past or now - at > DAY else None)


def _amend(db: Connection, messages: Sequence[_Message]) -> None:
    """New figures may also come on `reading`, when one is sent again."""
    amendments = [message.record for message in messages if message.leaf == "amendment"]
    readings = [amendment.reading for amendment in amendments if amendment.reading]
    insert_new(db, schema.readings, [vars(reading) for reading in readings if not reading.remeasured_at])
    readings += [message.record for message in messages if message.leaf == "reading"]
    put_if_later(db, schema.readings, [vars(own) for own in readings if own.remeasured_at], "remeasured_at")
    put_if_later(db, schema.extractions, [vars(own.extraction) for own in amendments if own.extraction], "changed_at")


def _count(db: Connection, messages: Iterable[_Message], new: Collection[tuple[str, str]], now: float) -> None:
    """`new` has the `id` and site of each reading that is no repeat."""
    heard: dict[gaps.Counts, list[Progress]] = {"reading": [], "event": [], "amendment": []}
    for site, camera, leaf, record, *_ in messages:
        if leaf == "reading":
            dated = parse_time(record.captured_at) if record.time_sure and (record.id, site) in new else None
            heard["reading"].append(Progress(Key(site, camera, record.box), record.seq, True, dated))
        elif leaf in ("event", "amendment") and record.box and record.seq:
            heard["event" if leaf == "event" else "amendment"].append(
                Progress(Key(site, camera, record.box), record.seq, True)
            )
        elif leaf in ("state", "ended") and record:
            for count in record.counts if leaf == "ended" else [record]:
                reached = count.seq, count.event_seq, getattr(count, "amendment_seq", None)
                for of, seq in zip(heard, reached, strict=True):
                    if count.box and seq:
                        heard[of].append(Progress(Key(site, count.camera, count.box), seq, False))
    for of, progress in heard.items():
        gaps.note(db, of, progress, now)


def _keep_latest(db: Connection, messages: Iterable[_Message], now: float) -> None:
    """The broker repeats its retained messages on every connection. That must not make them look new."""
    last = {(message.site, message.camera, message.leaf): message for message in messages}
    rows = [
        {"site": site, "camera": camera, "leaf": leaf, "payload": payload, "heard_at": now, "replayed": retained}
        for site, camera, leaf, _, payload, retained, _ in (last[key] for key in sorted(last))
    ]
    put(db, schema.latest, rows, if_changed="payload")


def retry_set_aside(engine: Engine, prefix: str) -> None:
    """Take in what an earlier release set aside for a word that it did not know, such as a new status."""
    table, latest = schema.set_aside, schema.latest
    with engine.connect() as db:
        rows = db.execute(select(table).where(table.c.reason.contains(_UNKNOWN_WORD)).order_by(table.c.at)).all()
    for row in rows:
        incoming, came_at = Incoming(row.topic, row.payload, retained=True, mid=0, qos=0), parse_time(row.at)
        with suppress(ValueError, exc.DataError, exc.IntegrityError), engine.begin() as db:
            message = _check(prefix, incoming)
            same_topic = tuple_(*latest.primary_key) == tuple_(*message[:3])
            if not db.scalar(select(latest.c.heard_at > came_at).where(same_topic)):
                _store(db, prefix, [incoming], came_at)
            db.execute(table.delete().where(table.c.digest == row.digest))


def _check(prefix: str, incoming: Incoming) -> _Message:
    """Raises ValueError. The topic says who is speaking, since that is what the broker's ACL vouches for."""
    match = _TOPIC.fullmatch(incoming.topic.removeprefix(f"{prefix}/"))
    payload = incoming.payload
    if not match:
        raise ValueError("its topic names no site and camera")
    site, camera, leaf = match[1], match[2] or "", (match[3] or match[4]).removeprefix("past_")
    if leaf not in _RECORDS and not payload:
        return _Message(site, camera, leaf, None, payload, incoming.retained)
    if leaf == "picture":
        if not payload.startswith(b"\xff\xd8\xff"):
            raise ValueError("it is not a JPEG")
        return _Message(site, camera, leaf, None, payload, incoming.retained)
    record = parse(leaf, payload)
    reading = record if leaf == "reading" else getattr(record, "reading", None)
    parts = record, reading, getattr(record, "extraction", None)
    if any((getattr(own, "site", site), getattr(own, "camera", camera)) != (site, camera) for own in parts):
        raise ValueError("its site or camera is not its topic's")
    if reading and not (reading.seq and reading.box):
        raise ValueError("it has no seq or box")
    if reading and (reading.status == "ok") != (reading.coverage is not None):
        raise ValueError("only an ok reading has a coverage, and each of those has one")
    tidied = to_json(vars(record)).encode() if leaf in ("state", "health") else payload
    return _Message(site, camera, leaf, record, tidied, incoming.retained, match[3] == "past_event")


def _refusal(message: Incoming, reason: str, now: float) -> dict[str, Any]:
    digest = hashlib.sha256(message.topic.encode() + b"\0" + message.payload).hexdigest()
    topic, reason = (ascii(text)[1:-1][:300] for text in (message.topic, reason))
    payload = message.payload[:_KEPT_BYTES]
    return {"digest": digest, "at": format_time(now), "topic": topic, "payload": payload, "reason": reason}


def _set_aside(db: Connection, refused: list[dict[str, Any]]) -> None:
    if fresh := insert_new(db, schema.set_aside, refused):
        first = next(row for row in refused if (row["digest"],) in fresh)
        log.warning("set aside %d malformed messages; on %s, %s", len(fresh), first["topic"], first["reason"])
