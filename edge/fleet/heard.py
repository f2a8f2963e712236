"""The last retained message on each topic, as the collector has stored them."""

import json
from collections.abc import Collection
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from edge.assess.reports import Presence
from edge.fleet.schema import latest

_SAME_MOMENT_SECONDS = 5


class Message(NamedTuple):
    payload: bytes
    """Empty once it has been cleared on the broker."""
    at: float
    replayed: bool


class Heard:
    """Of every site, or of one."""

    def __init__(self, db: Connection, leaves: Collection[str], site: str | None = None) -> None:
        query = select(latest).where(latest.c.leaf.in_(leaves), *([latest.c.site == site] if site else []))
        self.messages = {(own, camera, leaf): Message(*rest) for own, camera, leaf, *rest in db.execute(query)}
        self.sites = {site for (site, _, _), message in self.messages.items() if message.payload}

    def record(self, site: str, camera: str, leaf: str) -> dict[str, Any]:
        message = self.messages.get((site, camera, leaf))
        return json.loads(message.payload) if message and message.payload else {}

    def presence(self, site: str, state: Message | None = None) -> Presence | None:
        """A box that has sent a `state` since its site's last farewell has not gone."""
        status = self.messages.get((site, "", "status"))
        word: Any = status and (status.payload.decode() or None)
        spoke_since = status and state and not state.replayed and state.at > status.at + _SAME_MOMENT_SECONDS
        found: Presence | None = "online" if spoke_since and word in ("offline", "stopped") else word
        return found
