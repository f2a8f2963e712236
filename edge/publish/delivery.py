"""What to send next on one connection, and what each acknowledgement means."""

import logging
import time
from collections import Counter, deque
from dataclasses import dataclass, field

from edge.publish.link import PACKET_TOO_LARGE, Ack, Link
from edge.publish.topics import Topics
from edge.store import outbox
from edge.store.store import Store

log = logging.getLogger(__name__)

RETRY_DENIED_SECONDS = 30.0
_BATCH = 200
_PACKET_OVERHEAD = 9
_STRIKES = 3
_FORGET_LIMIT_SECONDS = 3600


@dataclass(frozen=True)
class Message:
    topic: str
    payload: str
    row: int | None = None
    """Its number in the outbox. Messages without one are retained, and only the newest matters."""

    @property
    def size(self) -> int:
        return len(self.topic.encode()) + len(self.payload) + _PACKET_OVERHEAD


@dataclass
class SizeLimit:
    """What has been learned, over several connections, of a limit that the broker does not announce."""

    largest_accepted: int = 0
    _refused: tuple[int, float] | None = None
    _strikes: Counter[tuple[str, int | None]] = field(default_factory=Counter)

    def allows(self, message: Message) -> bool:
        # Forgotten now and then, because the broker may be mended, or a weak link may have misled us.
        if self._refused and time.monotonic() > self._refused[1]:
            self._refused = None
        return not self._refused or message.size < self._refused[0]

    def refused(self, message: Message) -> None:
        self._refused = (message.size, time.monotonic() + _FORGET_LIMIT_SECONDS)
        self._strikes.clear()

    def hung_up_on(self, message: Message) -> None:
        """MQTT 3.1.1 can only refuse by hanging up, so the same lone message must cause it several times."""
        if message.size > self.largest_accepted:
            self._strikes[message.topic, message.row] += 1
            if self._strikes[message.topic, message.row] >= _STRIKES:
                self.refused(message)


@dataclass
class _Lane:
    """One topic. Lanes do not wait for each other."""

    queue: deque[Message] = field(default_factory=deque)
    fetched: int = 0
    in_flight: int = 0
    proven: bool = False
    """Until the broker has accepted one message here, they go one at a time, so a denial keeps order."""
    denial: str | None = None
    retry_at: float = 0.0
    retained: str | None = None

    @property
    def ready(self) -> bool:
        return (self.proven or not self.in_flight) and time.monotonic() >= self.retry_at


class Delivery:
    def __init__(self, link: Link, store: Store, topics: Topics, limit: SizeLimit, *, wary: bool) -> None:
        """`wary` sends one message at a time at first, to find out which one ends connections."""
        self._link, self._store, self._topics, self._limit = link, store, topics, limit
        self._wary_for = _BATCH if wary else 0
        self._lanes: dict[str, _Lane] = {}
        self._waiting: deque[str] = deque()
        self._acknowledged: list[int] = []
        self._oversized: set[tuple[str, int | None]] = set()
        self._blocked = False
        self.in_flight: dict[int, Message] = {}
        self.accepted = 0

    @property
    def idle(self) -> bool:
        """Whether all that can be sent has been."""
        open_lanes = (self._lane(self._topics.of_camera(camera, "reading")) for camera in self._waiting)
        return not self.in_flight and not self._blocked and not any(lane.ready for lane in open_lanes)

    @property
    def warnings(self) -> list[str]:
        texts = [
            f"the broker denies {topic}: {lane.denial}" for topic, lane in self._lanes.items() if lane.denial
        ]
        if self._oversized:
            texts.append(f"{len(self._oversized)} messages are set aside as too large for the broker")
        return texts

    def look_at_outbox(self) -> None:
        with self._store.transaction() as db:
            self._waiting = deque(outbox.waiting_cameras(db))

    def send_retained(self, payloads: dict[str, str]) -> None:
        self._blocked = False
        for topic, payload in payloads.items():
            lane = self._lane(topic)
            if lane.retained == payload or not lane.ready or lane.in_flight:
                continue
            if self._has_room():
                lane.retained = payload
                self._send(lane, Message(topic, payload))
            else:
                self._blocked = True

    def send_readings(self) -> None:
        """Fill what room is left, taking cameras in turn."""
        passed = 0
        while self._has_room() and passed < len(self._waiting):
            camera = self._waiting.popleft()
            topic = self._topics.of_camera(camera, "reading")
            lane = self._lane(topic)
            if not lane.ready:
                passed += 1
            elif lane.queue or self._fetch(camera, topic, lane):
                self._send(lane, lane.queue.popleft())
                passed = 0
            else:
                continue
            self._waiting.append(camera)

    def on_ack(self, ack: Ack) -> None:
        message = self.in_flight.pop(ack.mid)
        lane = self._lane(message.topic)
        lane.in_flight -= 1
        if ack.accepted:
            self.accepted += 1
            self._limit.largest_accepted = max(self._limit.largest_accepted, message.size)
            if lane.ready:
                lane.proven, lane.denial = True, None
            if message.row is not None:
                self._acknowledged.append(message.row)
        elif ack.code == PACKET_TOO_LARGE:
            self._limit.refused(message)
            self._oversized.add((message.topic, message.row))
        else:
            self._denied(lane, message, ack.reason)

    def record(self, *, force: bool = False) -> bool:
        """Take acknowledged rows off the outbox, many to a commit. Returns whether any were."""
        if not self._acknowledged or not (force or not self.in_flight or len(self._acknowledged) >= _BATCH):
            return False
        rows = self._acknowledged[: 10 * _BATCH]
        with self._store.transaction() as db:
            outbox.acknowledge(db, rows)
        del self._acknowledged[: len(rows)]
        return True

    def _lane(self, topic: str) -> _Lane:
        return self._lanes.get(topic) or self._lanes.setdefault(topic, _Lane())

    def _has_room(self) -> bool:
        return len(self.in_flight) < (1 if self.accepted < self._wary_for else self._link.window)

    def _fetch(self, camera: str, topic: str, lane: _Lane) -> bool:
        with self._store.transaction() as db:
            rows = outbox.waiting(db, camera, lane.fetched, _BATCH)
        for row, reading in rows:
            lane.queue.append(Message(topic, reading.to_json(), row))
            lane.fetched = row
        return bool(rows)

    def _send(self, lane: _Lane, message: Message) -> None:
        if message.size > self._link.max_packet or not self._limit.allows(message):
            self._oversized.add((message.topic, message.row))  # It stays in the outbox.
            return
        self._oversized.discard((message.topic, message.row))
        mid = self._link.publish(message.topic, message.payload, retain=message.row is None)
        self.in_flight[mid] = message
        lane.in_flight += 1

    def _denied(self, lane: _Lane, message: Message, reason: str) -> None:
        if not lane.denial:
            log.warning("the broker denies %s: %s. Check its ACL; nothing is lost", message.topic, reason)
        lane.denial, lane.proven, lane.retained = reason, False, None
        lane.retry_at = time.monotonic() + RETRY_DENIED_SECONDS
        if message.row is not None:
            lane.queue.clear()
            lane.fetched = min(lane.fetched, message.row - 1)
            if (camera := message.topic.split("/")[-2]) not in self._waiting:
                self._waiting.append(camera)
