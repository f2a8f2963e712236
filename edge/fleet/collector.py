"""The collector's loop: take messages, commit them, and only then acknowledge them."""

import logging
import threading
import time
from collections import deque

from sqlalchemy import Engine, exc

from edge.config.schema import MqttConfig
from edge.fleet import gaps, intake, sessions
from edge.fleet.database import reason_for
from edge.fleet.retained import RetainedFetcher
from edge.publish.connection import COLLECTED_AT_ONCE, Broker, Incoming, MqttConnection, MqttError, ProtocolRefused
from edge.publish.topics import Topics
from edge.reading import to_json

log = logging.getLogger(__name__)

_IDLE_SECONDS = 0.5
_LULL_SECONDS = 0.002
_GATHER_SECONDS = 0.25
_RETRY_SECONDS = 1.0
_EMPTY_SECONDS = 2.0
"""A session that sends nothing for this long is empty."""


class Collector:
    """Stores what every site sends, and asks for what is missing."""

    def __init__(self, mqtt: MqttConfig, engine: Engine, name: str, worker: str | None = None) -> None:
        """Collectors on one database with a `worker` name each share the messages between them."""
        self._engine = engine
        self._prefix = mqtt.topic_prefix
        self._brokers = [Broker(mqtt.model_copy(update={"protocol": version})) for version in ("5", "3.1.1")]
        self._lone_id = f"interceptor-collect-{name}"
        self._client_id = "-".join(filter(None, [mqtt.client_id or self._lone_id, worker]))
        every = Topics(self._prefix, "+")
        self._queued_topics = [every.of_camera("+", leaf) for leaf in ("reading", "event", "past_event", "amendment")]
        self._shared_topics = [f"$share/{name}/{topic}" for topic in self._queued_topics]
        self._is_worker = worker is not None
        self._requests: deque[gaps.Request] = deque()
        self._problem: str | None = None
        self._has_started = False
        self.trouble: str | None = None
        """Why it is not collecting just now."""

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            try:
                with self._engine.connect():  # While the database is away, the broker keeps the messages.
                    connection = self._connect(self._client_id)
                try:
                    self._subscribe(connection)
                    self._serve(connection, stop)
                    connection.close()
                finally:
                    connection.drop()
            except Exception as error:  # What was not acknowledged comes again on the next connection.
                known = isinstance(error, exc.DBAPIError | MqttError)
                text = f"the database failed: {reason_for(error)}" if isinstance(error, exc.DBAPIError) else str(error)
                if text != self._problem:
                    log.warning("%s. Trying again", text, exc_info=not known)
                self._problem = self.trouble = text
                stop.wait(_RETRY_SECONDS)

    def _connect(self, client_id: str) -> MqttConnection:
        try:
            return MqttConnection(self._brokers[0], client_id, collecting=True)
        except ProtocolRefused:
            return MqttConnection(self._brokers[1], client_id, collecting=True)

    def _subscribe(self, connection: MqttConnection) -> None:
        for topic in self._shared_topics if self._is_worker else self._queued_topics:
            connection.subscribe(topic)
        # These are retained, so at QoS 0 nothing is missed, and they take no room in the broker's queue.
        for topic in Topics(self._prefix, "+").retained(["+"]):
            connection.subscribe(topic, qos=0)
        if self._problem is None:
            log.info("collecting from %s", self._brokers[0].address)

    def _serve(self, connection: MqttConnection, stop: threading.Event) -> None:
        if not self._has_started:
            intake.retry_set_aside(self._engine, self._prefix)
            with self._engine.begin() as db:
                sessions.note_possible(db, self._lone_id)
            self._has_started = True
        self.trouble = None
        fetcher = RetainedFetcher(self._engine, self._prefix, connection)
        ask_at = tend_at = 0.0
        while not stop.is_set():
            if time.monotonic() >= tend_at:
                self._tend_sessions()
                tend_at = time.monotonic() + sessions.IN_USE_SECONDS
            batch = self._take_batch(connection)
            fetcher.step(batch)
            # A gap may only be waiting in the broker's queue, so a backlog is taken in first.
            if not self._requests and time.monotonic() >= ask_at + (60 if len(batch) > COLLECTED_AT_ONCE // 10 else 0):
                with self._engine.begin() as db:
                    self._requests.extend(gaps.due_requests(db, time.time()))
                ask_at = time.monotonic() + _IDLE_SECONDS
            self._send_requests(connection)

    def _take_batch(self, connection: MqttConnection) -> list[Incoming]:
        if batch := _gather(connection):
            intake.store(self._engine, self._prefix, batch, time.time())
            for message in batch:
                connection.acknowledge(message)
            if self._problem:
                log.info("collecting again")
                self._problem = None
        return batch

    def _send_requests(self, connection: MqttConnection) -> None:
        """Some brokers hang up on a client that has more unanswered messages than they allow."""
        while self._requests and connection.has_room:
            key, of, first, last = self._requests.popleft()
            request = {"from": first, "to": last, "box": key.box} | ({"of": of} if of != "reading" else {})
            connection.publish(Topics(self._prefix, key.site).of_camera(key.camera, "resend"), to_json(request))

    def _tend_sessions(self) -> None:
        with self._engine.begin() as db:
            sessions.note_in_use(db, self._client_id, time.time())
            abandoned = sessions.abandoned(db, time.time())
        for client_id in abandoned:
            try:
                self._empty_session(client_id)
            except MqttError as error:  # As when the broker's policy names our client id. Gaps are asked for anyway.
                log.warning("cannot take over the session %s: %s", client_id, error)
            with self._engine.begin() as db:
                sessions.forget(db, client_id, time.time())

    def _empty_session(self, client_id: str) -> None:
        """Take what the broker kept for a collector that has stopped, or that now runs under another name."""
        connection = self._connect(client_id)
        try:
            connection.unsubscribe([*self._queued_topics, *self._shared_topics])
            connection.unsubscribe(Topics(self._prefix, "+").retained(["+"]))
            quiet_since = time.monotonic()
            while connection.resumed and time.monotonic() - quiet_since < _EMPTY_SECONDS:
                if self._take_batch(connection):
                    quiet_since = time.monotonic()
            connection.close()
        finally:
            connection.drop()


def _gather(connection: MqttConnection) -> list[Incoming]:
    """All that is waiting, so that one commit serves many messages."""
    batch: list[Incoming] = []
    events, deadline = connection.poll(_IDLE_SECONDS), time.monotonic() + _GATHER_SECONDS
    while events:
        for event in events:
            if isinstance(event, Incoming):
                batch.append(event)
            elif not event.accepted:
                log.warning("the broker denies a resend request: %s. Check its ACL", event.reason)
        more = len(batch) < COLLECTED_AT_ONCE and time.monotonic() < deadline
        events = connection.poll(_LULL_SECONDS) if more else []
    return batch
