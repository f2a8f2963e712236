"""Getting retained messages from a broker that sends none to a wildcard subscription, as AWS IoT does."""

import time
from collections import defaultdict, deque
from collections.abc import Iterable

from sqlalchemy import Engine, select

from edge.fleet import schema
from edge.publish.connection import Incoming, MqttConnection
from edge.publish.topics import Topics

_PATIENCE_SECONDS = 3.0
_AT_ONCE = 20
_TURN_SECONDS = 0.5
"""AWS allows a connection 50 subscriptions, and 100 requests a second."""


class RetainedFetcher:
    """For one connection. If no retained message comes, it subscribes briefly to each known topic by name."""

    def __init__(self, engine: Engine, prefix: str, connection: MqttConnection) -> None:
        self._engine = engine
        self._prefix = prefix
        self._connection = connection
        self._topics: deque[str] | None = None
        self._open: list[str] = []
        self._next_turn = time.monotonic() + _PATIENCE_SECONDS

    def step(self, batch: Iterable[Incoming]) -> None:
        if self._topics is None and any(message.retained for message in batch):
            self._topics = deque()
        if time.monotonic() < self._next_turn:
            return
        self._next_turn = time.monotonic() + _TURN_SECONDS
        if self._topics is None:
            self._topics = deque(self._known_topics())
        if self._open:
            self._connection.unsubscribe(self._open)
        self._open = [self._topics.popleft() for _ in range(min(_AT_ONCE, len(self._topics)))]
        for topic in self._open:
            self._connection.subscribe(topic, qos=0)

    def _known_topics(self) -> list[str]:
        streams, latest = schema.streams, schema.latest
        known = select(streams.c.site, streams.c.camera).union(select(latest.c.site, latest.c.camera))
        cameras: dict[str, list[str]] = defaultdict(list)
        with self._engine.connect() as db:
            for site, camera in db.execute(known):
                cameras[site] += [camera] if camera else []
        return [topic for site, own in cameras.items() for topic in Topics(self._prefix, site).retained(own)]
