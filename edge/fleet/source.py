"""The collector's database, as the dashboard's source."""

import json
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import combinations
from typing import Any

from sqlalchemy import ColumnElement, Connection, Engine, Table, exc, func, select

from edge.config.units import DAY
from edge.errors import UserError
from edge.fleet import schema
from edge.fleet.database import reason_for
from edge.publish.payloads import State
from edge.web.card import Card

_CONFLICT_SECONDS = 3 * DAY


class FleetSource:
    readings, events = schema.readings, schema.events

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        try:
            with self._engine.connect() as db:
                yield db
        except exc.DBAPIError as error:
            raise UserError(f"cannot read the database: {reason_for(error)}") from None

    def of_camera(self, table: Table, site: str, camera: str) -> ColumnElement[bool]:
        return (table.c.site == site) & (table.c.camera == camera)

    def cards(self, only: tuple[str, str] | None = None) -> list[Card]:
        latest, streams, now = schema.latest, schema.streams, time.time()
        queries = (
            select(latest).where(latest.c.leaf != "picture"),
            select(streams.c.site, streams.c.camera, streams.c.box, streams.c.first_at, streams.c.last_at),
        )
        with self.connect() as db:
            messages, heard = (
                db.execute(query.where(query.selected_columns.site == only[0]) if only else query).all()
                for query in queries
            )
        payloads = {(site, camera, leaf): payload for site, camera, leaf, payload, _ in messages}
        times = {(row.site, row.camera): row.heard_at for row in messages}
        boxes = defaultdict(list)
        for row in heard:
            boxes[row.site].append(row)
        cameras = {key[:2] for key in payloads if key[2] == "state"} | {(row.site, row.camera) for row in heard}
        found, conflicting_boxes = [], {site: _conflicting_boxes(own) for site, own in boxes.items()}
        for site, camera in cameras & {only} if only else cameras:
            payload = payloads.get((site, camera, "state"))
            if payload == b"":  # Cleared on the broker: the camera is retired.
                continue
            state = State(**json.loads(payload)) if payload else State(site=site, camera=camera, reason="no state yet")
            presence: Any = payloads.get((site, "", "status"), b"").decode() or None
            warnings = json.loads(payloads.get((site, "", "health")) or "{}").get("warnings", ())
            found.append(
                Card(state, now, presence, warnings, conflicting_boxes.get(site, ()), times.get((site, camera)))
            )
        return found

    def notes(self) -> list[str]:
        with self.connect() as db:
            count = db.scalar(select(func.count()).select_from(schema.set_aside))
        return [f"{count} malformed messages are in the table set_aside"] if count else []

    def picture_tag(self, site: str, camera: str) -> str | None:
        heard_at = self._picture_column(site, camera, "heard_at")
        return heard_at and f"{heard_at:.3f}"

    def picture(self, site: str, camera: str, event_id: str | None = None) -> bytes | None:
        return None if event_id else self._picture_column(site, camera, "payload")

    def _picture_column(self, site: str, camera: str, name: str) -> Any:
        table = schema.latest
        sent = self.of_camera(table, site, camera), table.c.leaf == "picture", table.c.payload != b""
        with self.connect() as db:
            return db.scalar(select(table.c[name]).where(*sent))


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
