"""The collector's loop: take messages, commit them, and only then acknowledge them."""

import logging
import threading
import time

from sqlalchemy import Engine, exc

from edge.config.schema import MqttConfig
from edge.fleet import intake
from edge.fleet.database import reason_for
from edge.publish.connection import COLLECTED_AT_ONCE, Broker, Incoming, MqttConnection, MqttError, ProtocolRefused
from edge.publish.topics import Topics
from edge.reading import to_json

log = logging.getLogger(__name__)

_IDLE_SECONDS = 0.5
_LULL_SECONDS = 0.002
_GATHER_SECONDS = 0.25
_RETRY_SECONDS = 1.0


class Collector:
    """Stores what every site sends, and asks for what is missing."""

    def __init__(self, mqtt: MqttConfig, engine: Engine, name: str, worker: str | None = None) -> None:
        """Collectors on one database with a `worker` name each share the messages between them."""
        self._engine = engine
        self._prefix = mqtt.topic_prefix
        self._brokers = [Broker(mqtt.model_copy(update={"protocol": version})) for version in ("5", "3.1.1")]
        self._client_id = "-".join(filter(None, ["interceptor-collect", name, worker]))
        self._share = f"$share/{name}/" if worker else ""
        self._problem: str | None = None
        self._has_retried = False

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            try:
                with self._engine.connect():  # While the database is away, the broker keeps the messages.
                    connection = self._connect()
                try:
                    self._serve(connection, stop)
                    connection.close()
                finally:
                    connection.drop()
            except Exception as error:  # What was not acknowledged comes again on the next connection.
                known = isinstance(error, exc.DBAPIError | MqttError)
                text = f"the database failed: {reason_for(error)}" if isinstance(error, exc.DBAPIError) else str(error)
                if text != self._problem:
                    log.warning("%s. Trying again", text, exc_info=not known)
                self._problem = text
                stop.wait(_RETRY_SECONDS)

    def _connect(self) -> MqttConnection:
        try:
            connection = MqttConnection(self._brokers[0], self._client_id, collecting=True)
        except ProtocolRefused:
            connection = MqttConnection(self._brokers[1], self._client_id, collecting=True)
        every = Topics(self._prefix, "+")
        for leaf in ("reading", "event"):
            connection.subscribe(self._share + every.of_camera("+", leaf))
        # These are retained, so at QoS 0 nothing is missed, and they take no room in the broker's queue.
        for topic in (every.status, every.health, every.of_camera("+", "state"), every.of_camera("+", "picture")):
            connection.subscribe(topic, qos=0)
        if self._problem is None:
            log.info("collecting from %s", self._brokers[0].address)
        return connection

    def _serve(self, connection: MqttConnection, stop: threading.Event) -> None:
        if not self._has_retried:
            intake.retry_set_aside(self._engine, self._prefix)
            self._has_retried = True
        ask_at = 0.0
        while not stop.is_set():
            if batch := _gather(connection):
                intake.store(self._engine, self._prefix, batch, time.time())
                for message in batch:
                    connection.acknowledge(message)
                if self._problem:
                    log.info("collecting again")
                    self._problem = None
            # A gap may only be waiting in the broker's queue, so a backlog is taken in first.
            if time.monotonic() >= ask_at + (60 if len(batch) > COLLECTED_AT_ONCE // 10 else 0):
                self._ask_for_gaps(connection)
                ask_at = time.monotonic() + _IDLE_SECONDS

    def _ask_for_gaps(self, connection: MqttConnection) -> None:
        with self._engine.begin() as db:
            requests = intake.due_requests(db, time.time())
        for (site, camera, box), (first, last) in requests:
            topic = Topics(self._prefix, site).of_camera(camera, "resend")
            connection.publish(topic, to_json({"from": first, "to": last, "box": box}))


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
