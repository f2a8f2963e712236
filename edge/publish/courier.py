"""The thread that keeps a connection to the broker and empties the outbox into it."""

import logging
import random
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from edge.clock import has_time_service
from edge.config import Config
from edge.publish.delivery import Delivery
from edge.publish.link import Ack, Broker, Incoming, Link, LinkClosed, LinkError
from edge.publish.refusals import Refusals
from edge.publish.topics import Resend, Topics, state_payload
from edge.reading import to_json
from edge.schedule import next_capture
from edge.store import history, outbox
from edge.store.store import Store, StoreError

log = logging.getLogger(__name__)

CLOCK_PATIENCE_SECONDS = 30.0
"""Time sync arrives soon after the link does. Readings that it would date wait this long for it."""
_POLL_SECONDS = 0.1
_HEALTH_SECONDS = 5.0
_FAREWELL_SECONDS = 1.5
_MAX_BACKOFF_SECONDS = 15.0
_STEADY_SECONDS = 10.0


class Courier:
    def __init__(self, config: Config, broker: Broker, store: Store, health: Callable[[], dict[str, Any]]) -> None:
        self._config, self._broker, self._store, self._health = config, broker, store, health
        self._topics = Topics(f"{broker.config.topic_prefix}/{config.site}")
        self._thread = threading.Thread(target=self._run, name="courier", daemon=True)
        self._news, self._leaving, self._sending = threading.Event(), threading.Event(), threading.Event()
        self._refusals = Refusals()
        self._patience, self._patient_until = CLOCK_PATIENCE_SECONDS, 0.0
        self._longest_backoff, self._backoff = _MAX_BACKOFF_SECONDS, 0.0
        self._health_due, self._shown_backlog = 0.0, 0
        self._until_idle, self._farewell = False, "stopped"
        self._problem: str | None = None

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        """There is a new reading."""
        self._news.set()

    def stop(self) -> None:
        self._leaving.set()
        if self.alive:
            self._thread.join(_FAREWELL_SECONDS + 0.3)

    def deliver_once(self, wait_for_link: float, send_for: float, stop: threading.Event) -> None:
        """For a box that is about to sleep."""
        self._until_idle, self._farewell, self._longest_backoff = True, "sleeping", 1.0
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
                link = Link(self._broker, f"interceptor-{self._store.box}", will)
                try:
                    self._serve(link)
                    return
                finally:
                    link.drop()
            except Exception as error:  # Whatever it was, a new connection is the cure.
                if str(error) != self._problem:
                    log.warning("%s. Readings wait in the outbox", error, exc_info=not isinstance(error, LinkError))
                self._problem = str(error)
            self._backoff = min(max(2 * self._backoff, 0.25), self._longest_backoff)
            self._leaving.wait(self._backoff * random.uniform(0.5, 1))

    def _serve(self, link: Link) -> None:
        delivery = Delivery(link, self._store, self._topics, self._refusals)
        log.info("connected to %s", self._broker.address)
        link.subscribe(self._topics.of_camera("+", "resend"))
        delivery.offer(self._topics.status, "online")
        self._patient_until = self._patient_until or time.monotonic() + self._patience
        self._health_due, started = 0.0, time.monotonic()
        self._news.set()
        try:
            while not self._leaving.is_set() and not (self._step(delivery) and self._until_idle):
                self._listen(link, delivery)
            self._say_farewell(link, delivery)
        except LinkClosed:
            delivery.on_hang_up()
            raise
        finally:
            if time.monotonic() - started > _STEADY_SECONDS:  # A broker that drops us at once earns no haste.
                self._backoff, self._problem = 0.0, None
            with suppress(StoreError):
                delivery.record(force=True)

    def _step(self, delivery: Delivery) -> bool:
        """Send what is due. Returns whether nothing is left to do."""
        holding = False
        try:
            if self._news.is_set():
                self._news.clear()
                holding = self._take_news(delivery)
            if time.monotonic() >= self._health_due:
                self._refresh_health(delivery)
            if not holding:
                self._sending.set()
            delivery.send(readings=not holding)
            if delivery.record() and delivery.idle and self._shown_backlog:
                self._health_due = 0.0
        except StoreError:  # The daemon reports it in `health`, which must still go out.
            self._news.set()
            self._refresh_health(delivery)
            delivery.send(readings=False)
        return delivery.idle and not self._news.is_set()

    def _listen(self, link: Link, delivery: Delivery) -> None:
        for event in link.poll(_POLL_SECONDS):
            if isinstance(event, Ack):
                delivery.on_ack(event)
            else:
                self._on_request(event, delivery)

    def _take_news(self, delivery: Delivery) -> bool:
        """Returns whether readings should wait for the clock."""
        now, holding = self._store.clock.now(), False
        with self._store.transaction() as db:
            if outbox.has_undated(db, now.boot):
                if now.sure:
                    outbox.redate(db, now)
                elif (self._until_idle or has_time_service()) and time.monotonic() < self._patient_until:
                    holding = True
                    self._news.set()
            for camera in self._config.cameras:
                if latest := history.latest(db, camera.name):
                    good = history.latest(db, camera.name, good=True)
                    state = state_payload(latest, good, camera.full_at, next_capture(camera, now.wall))
                    delivery.offer(self._topics.of_camera(camera.name, "state"), to_json(state))
        delivery.look_at_outbox()
        return holding

    def _refresh_health(self, delivery: Delivery) -> None:
        health = self._health()
        health["warnings"] = [*health["warnings"], *delivery.warnings]
        delivery.offer(self._topics.health, to_json(health))
        self._health_due, self._shown_backlog = time.monotonic() + _HEALTH_SECONDS, health["backlog"]

    def _on_request(self, message: Incoming, delivery: Delivery) -> None:
        if message.retained:  # It would come again on every connection.
            return
        try:
            request = Resend.model_validate_json(message.payload)
            delivery.record(force=True)  # A row that is about to be deleted would pass for still waiting.
            with self._store.transaction() as db:
                box = request.box or self._store.box
                outbox.resend(db, message.topic.split("/")[-2], box, request.first, request.last)
        except ValidationError:
            log.warning('ignoring a resend request that is not like {"from": 5, "to": 9}')
        except StoreError as error:
            log.warning("cannot queue a resend request: %s", error)
        self._news.set()

    def _say_farewell(self, link: Link, delivery: Delivery) -> None:
        deadline = time.monotonic() + _FAREWELL_SECONDS
        while delivery.in_flight and time.monotonic() < deadline - _FAREWELL_SECONDS / 2:
            self._listen(link, delivery)
        with suppress(StoreError):
            delivery.record(force=True)
        self._refresh_health(delivery)
        delivery.offer(self._topics.status, self._farewell)
        while time.monotonic() < deadline:
            delivery.send(readings=False)
            if not delivery.in_flight:
                link.close()
                return
            self._listen(link, delivery)
