"""The collector's database, as the dashboard's source."""

import json
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import combinations
from typing import Any, NamedTuple

from sqlalchemy import Connection, Engine, exc, func, select

from edge.assess.reports import Report, reassess
from edge.assess.state import State
from edge.config.units import DAY
from edge.errors import UserError
from edge.fleet import schema
from edge.fleet.database import reason_for
from edge.store.summaries import Records
from edge.web.card import Card

_CONFLICT_SECONDS = 3 * DAY


class _Heard(NamedTuple):
    payload: bytes
    at: float
    replayed: bool


_NOTHING = _Heard(b"", 0, False)


class FleetSource:
    """Shows what each box last said, for as long as that holds."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def records(self, site: str, camera: str) -> Records:
        return Records(self._connect, schema.readings, schema.events, site, camera)

    def cards(self, only: tuple[str, str] | None = None) -> list[Card]:
        latest, streams = schema.latest, schema.streams
        messages = select(latest).where(latest.c.leaf != "picture")
        spans = select(streams.c.site, streams.c.camera, streams.c.box, streams.c.first_at, streams.c.last_at)
        if only:
            messages = messages.where(latest.c.site == only[0])
            spans = spans.where(streams.c.site == only[0])
        with self._connect() as db:
            heard = {(site, camera, leaf): _Heard(*rest) for site, camera, leaf, *rest in db.execute(messages)}
            spans_by_site = defaultdict(list)
            cameras = {(site, camera) for site, camera, leaf in heard if leaf == "state"}
            for row in db.execute(spans):
                spans_by_site[row.site].append(row)
                cameras.add((row.site, row.camera))
        conflicts = {site: _conflicting_boxes(rows) for site, rows in spans_by_site.items()}
        now = time.time()
        cards = (_card(heard, *key, conflicts.get(key[0], ()), now) for key in (cameras & {only} if only else cameras))
        return [card for card in cards if card]

    def notes(self) -> list[str]:
        with self._connect() as db:
            count = db.scalar(select(func.count()).select_from(schema.set_aside))
        return [f"{count} malformed messages are in the table set_aside"] if count else []

    def picture_tag(self, site: str, camera: str) -> str | None:
        heard_at = self._picture_column(site, camera, "heard_at")
        return heard_at and f"{heard_at:.3f}"

    def picture(self, site: str, camera: str, event_id: str | None = None) -> bytes | None:
        return None if event_id else self._picture_column(site, camera, "payload")

    def _picture_column(self, site: str, camera: str, name: str) -> Any:
        table = schema.latest
        sent = table.c.site == site, table.c.camera == camera, table.c.leaf == "picture", table.c.payload != b""
        with self._connect() as db:
            return db.scalar(select(table.c[name]).where(*sent))

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        try:
            with self._engine.connect() as db:
                yield db
        except exc.DBAPIError as error:
            raise UserError(f"cannot read the database: {reason_for(error)}") from None


def _card(
    heard: Mapping[tuple[str, str, str], _Heard], site: str, camera: str, conflicting_boxes: tuple[str, ...], now: float
) -> Card | None:
    """None for a camera that was retired, by clearing its state on the broker."""
    message = heard.get((site, camera, "state"))
    if message and not message.payload:
        return None
    status, health = (heard.get((site, "", leaf), _NOTHING).payload for leaf in ("status", "health"))
    presence: Any = status.decode() or None
    if message:
        report = Report(State(**json.loads(message.payload)), message.at, message.replayed, presence, conflicting_boxes)
    else:
        report = Report(State(site=site, camera=camera, reason="no state yet"), now, False, presence, conflicting_boxes)
    return Card(reassess(report, now), now, presence, json.loads(health or "{}").get("warnings", ()), conflicting_boxes)


def _conflicting_boxes(streams: Sequence[Any]) -> tuple[str, ...]:
    """Boxes that lately measured over the same time. One that merely follows another has replaced it."""
    spans: dict[str, tuple[float, float]] = {}
    for _, _, box, first, last in (row for row in streams if row.first_at is not None):
        known = spans.get(box, (first, last))
        spans[box] = min(known[0], first), max(known[1], last)
    newest = max((last for _, last in spans.values()), default=0)
    recent = {box: span for box, span in spans.items() if span[1] > newest - _CONFLICT_SECONDS}
    clashes = (
        pair for pair in combinations(recent, 2) if max(recent[b][0] for b in pair) <= min(recent[b][1] for b in pair)
    )
    return tuple(sorted({box for pair in clashes for box in pair}))
