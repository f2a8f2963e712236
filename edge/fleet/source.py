"""The collector's database, as the dashboard's source."""

import json
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from typing import Any

from flask import Blueprint
from sqlalchemy import Connection, Engine, exc, func, select

from edge.assess.reports import Report, reassess, silent_since
from edge.assess.state import State
from edge.errors import UserError
from edge.fleet import daily_pictures, schema
from edge.fleet.database import put_if_later, reason_for
from edge.fleet.heard import Heard
from edge.fleet.notes import noted
from edge.fleet.pages import fleet_pages
from edge.fleet.rivals import conflicting_boxes
from edge.reading import Extraction, format_time
from edge.store.summaries import Records
from edge.web.card import Card
from edge.web.source import LatestPicture


class FleetSource:
    """Shows what each box last said, for as long as that holds."""

    def __init__(self, engine: Engine, notes: Callable[[], list[str]] = list) -> None:
        """`notes` gives the running collector's own troubles."""
        self._engine = engine
        self._notes = notes

    def records(self, site: str, camera: str) -> Records:
        return Records(self._connect, schema.metadata, site, camera)

    def cards(self, only: tuple[str, str] | None = None) -> list[Card]:
        streams, by_site = schema.streams, defaultdict(list)
        with self._connect() as db:
            heard = Heard(db, ("state", "status", "health", "ended"), only[0] if only else None)
            for row in db.execute(select(streams).where(*([streams.c.site == only[0]] if only else []))):
                by_site[row.site].append(row)
            weighed = select(schema.extractions.c.site, schema.extractions.c.camera).distinct()
            cameras = {
                (site, camera) for site, camera in db.execute(weighed.filter_by(site=only[0]) if only else weighed)
            }
            retired, left = noted(db, "retired"), noted(db, "replaced box left")
        cameras |= {(site, camera) for site, camera, leaf in heard.messages if leaf == "state"}
        cameras |= {(site, row.camera) for site, rows in by_site.items() for row in rows}
        cameras |= {(site, "") for site in heard.sites - {site for site, _ in cameras}}
        now = time.time()
        conflicts = {
            site: conflicting_boxes(rows, left.get((site, ""), 0)) for site, rows in by_site.items() if rows[1:]
        }
        return [
            _card(heard, site, camera, conflicts.get(site, ()), retired.get((site, camera)), by_site[site], now)
            for site, camera in (cameras & {only} if only else cameras)
        ]

    def notes(self) -> list[str]:
        return self._notes()

    def own_pages(self) -> list[Blueprint]:
        return [fleet_pages(self._connect, self._count_malformed)]

    def geometry(self, site: str, camera: str) -> str | None:
        return None

    def latest_picture(self, site: str, camera: str, since: str | None = None) -> LatestPicture | None:
        heard_at = self._picture_column(site, camera, "heard_at")
        at = heard_at and format_time(heard_at)
        return LatestPicture(at, at) if at and (since is None or at >= since) else None

    def save_extractions(self, entries: Sequence[Extraction]) -> None:
        with self._connect() as db:
            put_if_later(db, schema.extractions, map(vars, entries), "changed_at")

    def daily_pictures(self, card: Card, start: float, end: float) -> list[tuple[date, bytes]]:
        with self._connect() as db:
            return daily_pictures.between(db, card.state.site, card.state.camera, start, end)

    def has_picture(self, site: str, camera: str, reading_id: str) -> bool:
        return False

    def picture(self, site: str, camera: str, reading_id: str | None = None, *, plain: bool = False) -> bytes | None:
        return None if reading_id else self._picture_column(site, camera, "payload")

    def _count_malformed(self) -> int:
        with self._connect() as db:
            dismissed = format_time(noted(db, "dismissed").get(("", ""), 0))
            return db.scalar(select(func.count()).where(schema.set_aside.c.at > dismissed)) or 0

    def _picture_column(self, site: str, camera: str, name: str) -> Any:
        table = schema.latest
        sent = table.c.site == site, table.c.camera == camera, table.c.leaf == "picture", table.c.payload != b""
        with self._connect() as db:
            return db.scalar(select(table.c[name]).where(*sent))

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        try:
            with self._engine.begin() as db:
                yield db
        except exc.DBAPIError as error:
            raise UserError(f"cannot use the database: {reason_for(error)}") from None


def _card(
    heard: Heard,
    site: str,
    camera: str,
    conflicts: tuple[str, ...],
    retired_at: float | None,
    streams: Sequence[Any],
    now: float,
) -> Card:
    message = heard.messages.get((site, camera, "state"))
    presence, health = heard.presence(site, message), heard.record(site, "", "health")
    if message and message.payload:
        report = Report(State(**json.loads(message.payload)), message.at, message.replayed, presence, conflicts)
    else:
        report = Report(
            State(site=site, camera=camera, reason="there is no reading yet"), now, False, presence, conflicts
        )
    state = report.state
    ended = heard.record(site, "", "ended").get("counts", ())
    # `ended` names a camera under the box's present name only once it has left the config.
    has_left = any(
        (own["camera"], own["box"]) == (camera, health.get("box")) and own["seq"] >= (state.seq or 0) for own in ended
    )
    is_cleared = bool(message and not message.payload)
    # A camera that measures again is back, whoever retired it.
    is_retired = retired_at is not None and all(
        (row.last_at or 0) <= retired_at for row in streams if row.camera == camera
    )
    return Card(
        reassess(report, now),
        now,
        presence,
        health.get("warnings", ()),
        conflicts,
        has_left or is_cleared or is_retired,
        silent_since(report, now),
    )
