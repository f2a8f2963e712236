"""A site has one `status` topic. A replaced box may leave its last word there after the new one has started."""

import json
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, select

from edge.config.units import DAY
from edge.fleet.notes import note, noted
from edge.fleet.schema import latest

_FAREWELLS = ("offline", "stopped")


def without_late_farewells[Message: Any](db: Connection, messages: Sequence[Message], now: float) -> list[Message]:
    """The messages, in order, but for the one farewell that each replaced box still owes."""
    sites = {own.site for own in messages if own.leaf in ("status", "health")}
    if not sites:
        return list(messages)
    rows = db.execute(select(latest).where(latest.c.site.in_(sites), latest.c.leaf.in_(("status", "health"))))
    stored = {(row.site, row.leaf): row for row in rows if row.payload}
    boxes = {site: json.loads(row.payload)["box"] for (site, leaf), row in stored.items() if leaf == "health"}
    # A box that has not left is online since before its last health. If it had left, the new one's `online` is later.
    not_left = {
        site
        for site in boxes
        if (status := stored.get((site, "status")))
        and status.payload == b"online"
        and status.heard_at <= stored[site, "health"].heard_at
    }
    online = {site for (site, leaf), row in stored.items() if row.payload == b"online"}
    due = {site for (site, _), at in noted(db, "farewell due").items() if now - at < DAY}
    kept = []
    for message in messages:
        site = message.site
        if message.leaf == "health" and message.record and not (site in due and boxes.get(site) != message.record.box):
            if site in not_left and boxes[site] != message.record.box:
                due.add(site)
                note(db, "farewell due", site, at=now)
            boxes[site] = message.record.box
            not_left |= online & {site}
        elif message.leaf == "health" and message.record:
            continue  # The replaced box's own, which it sends just before its farewell.
        elif message.leaf == "status" and message.record == "online":
            online.add(site)
        elif message.leaf == "status" and site in due and not message.retained:
            due.remove(site)
            note(db, "farewell due", site, at=None)
            if message.record in _FAREWELLS:
                note(db, "replaced box left", site, at=now)
                continue
        elif message.leaf == "status":
            online.discard(site)
            not_left.discard(site)
        kept.append(message)
    return kept
