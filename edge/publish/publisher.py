"""The thread that keeps a connection to the broker and empties the outbox into it."""

import logging
import random
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from edge.config.reloading import WatchedConfig
from edge.publish.connection import Ack, Broker, ConnectionClosed, MqttConnection, MqttError
from edge.publish.delivery import Delivery
from edge.publish.inbox import Inbox
from edge.publish.payloads import Health
from edge.publish.refusals import Refusals
from edge.publish.retained import RetainedMessages
from edge.publish.topics import Topics
from edge.reading import to_json
from edge.store.database import recall, remember
from edge.store.store import Store, StoreError
from edge.system.clock import has_time_service

log = logging.getLogger(__name__)

CLOCK_PATIENCE_SECONDS = 30.0
"""Time sync arrives soon after the link does. Readings that it would date wait this long for it."""
_POLL_SECONDS = 0.1
_REST_SECONDS = 1.0
"""With nothing to send, a request from the broker waits this long at most. A new reading does not wait."""
_HEALTH_SECONDS = 5.0
_FAREWELL_SECONDS = 1.5
_MAX_BACKOFF_SECONDS = 15.0
_STEADY_SECONDS = 10.0
_LISTEN_SECONDS = 2.5
_SESSION = "box with a session"


class Publisher:
    """Connects again for as long as it takes. Nothing that measures ever waits for it."""

    def __init__(
        self,
        watched: WatchedConfig,
        broker: Broker,
        store: Store,
        health: Callable[[], Health],
        date_readings: Callable[[], bool],
    ) -> None:
        """`date_readings` is called before any are sent, and says whether some still wait for a sure clock."""
        config = watched.current()
        self._watched = watched
        self._broker = broker
        self._store = store
        self._health = health
        self._date_readings = date_readings
        self._topics = Topics(broker.config.topic_prefix, config.site)
        self._inbox = Inbox(config, store, self._topics)
        self._refusals = Refusals()
        self._cameras = [camera.name for camera in config.cameras]
        self._changed: set[str] = set()
        self._thread = threading.Thread(target=self._run, name="publisher", daemon=True)
        self._news = threading.Event()
        self._leaving = threading.Event()
        self._sending = threading.Event()
        self._patience = CLOCK_PATIENCE_SECONDS
        self._patient_until = 0.0
        self._longest_backoff = _MAX_BACKOFF_SECONDS
        self._backoff = 0.0
        self._health_due = 0.0
        self._shown_backlog = 0
        self._until_idle = False
        self._farewell = "stopped"
        self._problem: str | None = None

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    def start(self) -> None:
        self._thread.start()

    def wake(self, camera: str | None = None) -> None:
        """There is news of this camera, or of all."""
        self._changed.update([camera] if camera else self._cameras)
        self._news.set()

    def stop(self) -> None:
        self._leaving.set()
        self._news.set()
        if self.alive:
            self._thread.join(_FAREWELL_SECONDS + 0.3)

    def deliver_once(self, wait_for_link: float, send_for: float, stop: threading.Event) -> None:
        """For a box that is about to sleep."""
        self._until_idle = True
        self._farewell = "sleeping"
        self._longest_backoff = 1.0
        self._patience = min(self._patience, wait_for_link)
        self.start()
        deadline = time.monotonic() + wait_for_link
        while self.alive and not (self._sending.is_set() or stop.is_set()) and time.monotonic() < deadline:
            self._sending.wait(_POLL_SECONDS)
        self._patient_until = self._patience = 0.0
        deadline = time.monotonic() + send_for
        while self.alive and not stop.is_set() and time.monotonic() < deadline:
            self._thread.join(_POLL_SECONDS)
        self.stop()

    def _run(self) -> None:
        while not self._leaving.is_set():
            try:
                will = (self._topics.status, "offline")
                client_id = self._broker.config.client_id or f"interceptor-{self._store.box}"
                connection = MqttConnection(self._broker, client_id, will)
                try:
                    self._serve(connection)
                    return
                finally:
                    connection.drop()
            except Exception as error:  # Whatever it was, a new connection is the cure.
                if str(error) != self._problem:
                    log.warning("%s. Readings wait in the outbox", error, exc_info=not isinstance(error, MqttError))
                self._problem = str(error)
            self._backoff = min(max(2 * self._backoff, 0.25), self._longest_backoff)
            self._leaving.wait(self._backoff * random.uniform(0.5, 1))

    def _serve(self, connection: MqttConnection) -> None:
        delivery = Delivery(connection, self._store, self._topics, self._refusals)
        log.info("connected to %s", self._broker.address)
        self._inbox.subscribe(connection)
        delivery.offer(self._topics.status, "online")
        retained = RetainedMessages(self._watched.current(), self._store, self._topics, delivery)
        self._patient_until = self._patient_until or time.monotonic() + self._patience
        self._health_due = 0.0
        started = time.monotonic()
        stay_until = started + (_LISTEN_SECONDS if self._session_was_lost(connection) else 0)
        self.wake()
        try:
            while not self._leaving.is_set():
                idle = self._step(delivery, retained)
                if idle and self._until_idle and time.monotonic() >= stay_until:
                    break
                if not self._listen(connection, delivery, 0 if idle else _POLL_SECONDS) and idle:
                    self._news.wait(_REST_SECONDS)
            self._say_farewell(connection, delivery)
        except ConnectionClosed:
            delivery.on_hang_up()
            raise
        finally:
            if time.monotonic() - started > _STEADY_SECONDS:  # A broker that drops us at once earns no haste.
                self._backoff = 0.0
                self._problem = None
            with suppress(StoreError):
                delivery.record(force=True)

    def _session_was_lost(self, connection: MqttConnection) -> bool:
        """Then so were any requests that waited in it. A collector repeats them when it sees the box come online."""
        if connection.resumed:
            return False
        had_one = False
        with suppress(StoreError), self._store.transaction() as db:
            had_one = recall(db, _SESSION) == self._store.box
            if not had_one:
                remember(db, _SESSION, self._store.box)
        return had_one

    def _step(self, delivery: Delivery, retained: RetainedMessages) -> bool:
        """Send what is due. Returns whether nothing is left to do."""
        holding = False
        try:
            if self._news.is_set():
                self._news.clear()
                holding = self._take_news(delivery, retained)
            if time.monotonic() >= self._health_due:
                self._refresh_health(delivery)
            if not holding:
                self._sending.set()
            # MQTT 3.1.1 acknowledges what its ACL drops. A state that gets through later shows a collector the gap.
            # Under any version, a box that we have replaced may leave its will on `status`.
            delivery.repeat_retained(None if self._broker.config.protocol == "3.1.1" else self._topics.status)
            delivery.send(from_outbox=not holding)
            retained.record()
            if delivery.record() and delivery.idle and self._shown_backlog:
                self._health_due = 0.0
        except StoreError:  # The daemon reports it in `health`, which must still go out.
            self.wake()
            self._refresh_health(delivery)
            delivery.send(from_outbox=False)
        return delivery.idle and not self._news.is_set()

    def _listen(self, connection: MqttConnection, delivery: Delivery, seconds: float = _POLL_SECONDS) -> bool:
        """Returns whether anything came."""
        events = connection.poll(seconds)
        for event in events:
            if isinstance(event, Ack):
                delivery.on_ack(event)
            else:
                with suppress(StoreError):  # To a resend, a row that is about to be deleted would pass for waiting.
                    delivery.record(force=True)
                self._inbox.take(event)
                self._news.set()
        return bool(events)

    def _take_news(self, delivery: Delivery, retained: RetainedMessages) -> bool:
        """Returns whether readings should wait for the clock."""
        expects_sync = (self._until_idle or has_time_service()) and time.monotonic() < self._patient_until
        holding = False
        with suppress(StoreError):  # On a full disk they go out as they are.
            holding = self._date_readings() and expects_sync
        if holding:
            self._news.set()
        retained.refresh(self._watched.current(), [self._changed.pop() for _ in range(len(self._changed))])
        delivery.look_at_outbox()
        return holding

    def _refresh_health(self, delivery: Delivery) -> None:
        health = self._health()
        health = replace(health, warnings=(*health.warnings, *delivery.warnings))
        delivery.offer(self._topics.health, to_json(vars(health)))
        self._health_due = time.monotonic() + _HEALTH_SECONDS
        self._shown_backlog = health.backlog or 0

    def _say_farewell(self, connection: MqttConnection, delivery: Delivery) -> None:
        deadline = time.monotonic() + _FAREWELL_SECONDS
        while delivery.in_flight and time.monotonic() < deadline - _FAREWELL_SECONDS / 2:
            self._listen(connection, delivery)
        with suppress(StoreError):
            delivery.record(force=True)
        self._refresh_health(delivery)
        delivery.offer(self._topics.status, self._farewell)
        while time.monotonic() < deadline:
            delivery.send(from_outbox=False)
            if not delivery.in_flight:
                connection.close()
                return
            self._listen(connection, delivery)
