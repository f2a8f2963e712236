"""What to send next on one connection, and what each acknowledgement means."""

import logging
import math
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from sqlalchemy import Connection

from edge.publish.connection import PACKET_TOO_LARGE, Ack, MqttConnection, MqttError
from edge.publish.refusals import Refusals
from edge.publish.topics import Topics
from edge.store import outbox
from edge.store.held import Held
from edge.store.store import Store

log = logging.getLogger(__name__)

RETRY_DENIED_SECONDS = 30.0
FIRST_REPEAT_SECONDS = 15.0
_LAST_REPEAT_SECONDS = 3600.0
_BATCH = 200
_PACKET_OVERHEAD = 9


@dataclass(frozen=True)
class Message:
    """One message on its way to the broker."""

    topic: str
    payload: bytes
    row: int | None = None
    """Its number in the outbox."""
    held: Held | None = None
    """Set for a reading that is not stored yet. A message with neither is retained, and only the newest matters."""

    @property
    def size(self) -> int:
        return len(self.topic.encode()) + len(self.payload) + _PACKET_OVERHEAD


@dataclass
class _TopicQueue:
    """The messages waiting for one topic. Topics do not wait for each other."""

    topic: str
    outbox_key: outbox.Queue | None = None
    """Set if it is fed from the outbox."""
    bulky: bool = False
    """Readings and pictures go after everything else."""
    messages: deque[Message] = field(default_factory=deque)
    offered: bytes | None = None
    repeat_at: float = math.inf
    repeat_wait: float = 0.0
    fetched: int = 0
    fetched_held: int = 0
    """The last outbox number that was fetched, and the last `seq` of a held reading."""
    more_in_outbox: bool = False
    in_flight: int = 0
    last_turn: float = 0.0
    proven: bool = False
    """Until the broker has accepted one message here, they go one at a time, so a denial keeps order."""
    denial: str | None = None
    retry_at: float = 0.0

    @property
    def ready(self) -> bool:
        has_work = bool(self.messages) or self.more_in_outbox
        return has_work and (self.proven or not self.in_flight) and time.monotonic() >= self.retry_at


class Delivery:
    """Feeds one connection from the outbox and the retained topics, within the broker's window."""

    def __init__(self, connection: MqttConnection, store: Store, topics: Topics, refusals: Refusals) -> None:
        self._connection = connection
        self._store = store
        self._topics = topics
        self._refusals = refusals
        self._box = store.box
        self._queues: dict[str, _TopicQueue] = {}
        self._acknowledged: list[tuple[outbox.Leaf, int]] = []
        self._oversized: set[tuple[str, int | None]] = set()
        self.in_flight: dict[int, Message] = {}
        self._just_denied = False

    @property
    def idle(self) -> bool:
        """Whether all that can be sent has been."""
        return not self.in_flight and not any(queue.ready for queue in self._queues.values())

    @property
    def warnings(self) -> list[str]:
        texts = [f"the broker denies {queue.topic}: {queue.denial}" for queue in self._queues.values() if queue.denial]
        if self._oversized:
            texts.append(f"{len(self._oversized)} messages are set aside as too large for the broker")
        return texts

    def offer(self, topic: str, value: str | bytes, *, bulky: bool = False) -> None:
        """Set a retained topic's value, which is sent if it is new."""
        queue = self._queues.setdefault(topic, _TopicQueue(topic, bulky=bulky))
        payload = value.encode() if isinstance(value, str) else value
        if queue.offered != payload:
            queue.offered = payload
            queue.messages = deque([Message(topic, payload)])
            queue.repeat_wait = FIRST_REPEAT_SECONDS
            queue.repeat_at = math.inf if bulky else time.monotonic() + queue.repeat_wait

    def repeat_retained(self, only: str | None = None) -> None:
        """Sends each retained topic again, ever more seldom, or `only` that one."""
        for queue in [self._queues[only]] if only else self._queues.values():
            if queue.offered and time.monotonic() >= queue.repeat_at:
                queue.messages = deque([Message(queue.topic, queue.offered)])
                queue.repeat_wait = min(4 * queue.repeat_wait, _LAST_REPEAT_SECONDS)
                queue.repeat_at = time.monotonic() + queue.repeat_wait

    def has_delivered(self, topic: str) -> bool:
        queue = self._queues[topic]
        return queue.proven and not (queue.messages or queue.in_flight or (topic, None) in self._oversized)

    def look_at_outbox(self) -> None:
        with self._outbox() as db:
            held = [outbox.Queue(self._topics.site, camera, "reading") for camera in self._store.held.cameras()]
            for key in (*outbox.queues(db), *held):
                topic = Topics(self._topics.prefix, key.site).of_camera(key.camera, key.leaf)
                queue = self._queues.setdefault(topic, _TopicQueue(topic, key, bulky=key.leaf != "event"))
                queue.more_in_outbox = True

    def send(self, *, from_outbox: bool) -> None:
        """Fill what room there is: retained topics and events first, then cameras in turn, then refused topics."""
        refusals = self._refusals
        while len(self.in_flight) < (1 if refusals.wary else self._connection.window):
            queues = [queue for queue in self._queues.values() if queue.ready and (from_outbox or not queue.outbox_key)]
            queue = min(queues, key=lambda x: (refusals.last_on(x.topic), x.bulky, x.last_turn), default=None)
            if queue is None or (self.in_flight and refusals.last_on(queue.topic)):
                return
            if queue.messages:
                self._send(queue, queue.messages.popleft())
            else:
                self._fetch(queue)

    def on_ack(self, ack: Ack) -> None:
        message = self.in_flight.pop(ack.mid)
        queue = self._queues[message.topic]
        queue.in_flight -= 1
        self._just_denied = not ack.accepted
        if ack.accepted:
            self._refusals.accepted(message.topic, message.size)
            if time.monotonic() >= queue.retry_at:
                queue.proven = True
                queue.denial = None
            if queue.outbox_key and message.row is not None:
                self._acknowledged.append((queue.outbox_key.leaf, message.row))
            if message.held:
                message.held.delivered = True
        elif ack.code == PACKET_TOO_LARGE:
            self._refusals.too_large(message.topic, message.size)
            self._oversized.add((message.topic, message.row))
        else:
            self._denied(queue, message, ack.reason)

    def on_hang_up(self) -> None:
        if not self._just_denied:  # Otherwise the cause is known, and what followed it is innocent.
            self._refusals.hung_up([(message.topic, message.size) for message in self.in_flight.values()])

    def record(self, *, force: bool = False) -> bool:
        """Take acknowledged rows off the outbox, many to a commit. Returns whether any were."""
        if not self._acknowledged or not (force or not self.in_flight or len(self._acknowledged) >= _BATCH):
            return False
        rows = self._acknowledged[: 10 * _BATCH]
        with self._outbox() as db:
            outbox.acknowledge(db, rows)
        del self._acknowledged[: len(rows)]
        return True

    @contextmanager
    def _outbox(self) -> Iterator[Connection]:
        with self._store.transaction() as db:
            if self._store.box != self._box:  # Its rows are numbered afresh, so ours would name the wrong ones.
                raise MqttError("the database was replaced")
            yield db

    def _fetch(self, queue: _TopicQueue) -> None:
        assert queue.outbox_key
        with self._outbox() as db:
            rows = outbox.waiting(db, queue.outbox_key, queue.fetched, _BATCH)
        queue.messages.extend(Message(queue.topic, payload.encode(), row) for row, payload in rows)
        queue.fetched = rows[-1][0] if rows else queue.fetched
        queue.more_in_outbox = len(rows) == _BATCH
        if not queue.more_in_outbox and queue.outbox_key == (self._topics.site, queue.outbox_key.camera, "reading"):
            for held in self._store.held.of_camera(queue.outbox_key.camera):
                if not held.delivered and held.reading.seq > queue.fetched_held:
                    queue.messages.append(Message(queue.topic, held.reading.to_json().encode(), held=held))
                    queue.fetched_held = held.reading.seq

    def _send(self, queue: _TopicQueue, message: Message) -> None:
        if message.size > self._connection.max_packet or not self._refusals.allows(message.topic, message.size):
            self._oversized.add((message.topic, message.row))  # It stays in the outbox.
            return
        self._oversized.discard((message.topic, message.row))
        self.in_flight[self._connection.publish(message.topic, message.payload, retain=not queue.outbox_key)] = message
        queue.in_flight += 1
        queue.last_turn = time.monotonic()

    def _denied(self, queue: _TopicQueue, message: Message, reason: str) -> None:
        if not self._refusals.last_on(queue.topic):
            log.warning("the broker denies %s: %s. Check its ACL; nothing is lost", queue.topic, reason)
        self._refusals.refused(queue.topic)
        queue.denial = reason
        queue.proven = False
        queue.retry_at = time.monotonic() + RETRY_DENIED_SECONDS
        if not queue.outbox_key:
            queue.messages = queue.messages or deque([message])
        else:
            queue.messages.clear()
            queue.fetched = min(queue.fetched, message.row - 1) if message.row else queue.fetched
            queue.fetched_held = 0
            queue.more_in_outbox = True
