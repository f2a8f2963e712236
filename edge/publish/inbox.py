"""What the broker sends to a box: requests to resend, and water levels."""

import logging

from pydantic import ValidationError

from edge.config.schema import Config
from edge.publish.connection import Incoming, MqttConnection
from edge.publish.payloads import Level, parse
from edge.publish.topics import Topics
from edge.reading import parse_time
from edge.store import levels, outbox
from edge.store.store import Store, StoreError
from edge.system.clock import AHEAD_SECONDS

log = logging.getLogger(__name__)


class Inbox:
    """Takes in what the box subscribes to."""

    def __init__(self, config: Config, store: Store, topics: Topics) -> None:
        self._store = store
        self._topics = topics
        self._gauges = {camera.level.topic for camera in config.cameras if camera.level}
        self._complained: set[str] = set()

    def subscribe(self, connection: MqttConnection) -> None:
        connection.subscribe(self._topics.of_camera("+", "resend"))
        for topic in self._gauges:
            connection.subscribe(topic, qos=0)  # So that the broker queues none: an old level would pass for new.

    def take(self, message: Incoming) -> None:
        try:
            if message.topic in self._gauges:
                self._take_level(message)
            elif message.topic.endswith("/resend") and not message.retained:  # That would come on every connection.
                request, camera = parse("resend", message.payload), message.topic.split("/")[-2]
                with self._store.transaction() as db:
                    queue = outbox.Queue(
                        self._topics.site, camera, "past_event" if request.of == "event" else request.of
                    )
                    outbox.resend(db, queue, request.box or self._store.box, request.first, request.last)
        except ValidationError:
            example = '1.25 or {"level": 1.25}' if message.topic in self._gauges else '{"from": 5, "to": 9}'
            self._complain(f"ignoring a message on {message.topic} that is not like {example}")
        except StoreError as error:
            self._complain(f"cannot store a message from {message.topic}: {error}")

    def _take_level(self, message: Incoming) -> None:
        found, now = parse("level", message.payload), self._store.clock.now()
        level = found if isinstance(found, Level) else Level(level=found)
        at = parse_time(level.at) if level.at else now.wall
        datable = at <= now.wall + AHEAD_SECONDS if now.sure else level.at is not None
        if message.retained and not level.at:
            self._complain(f'ignoring the retained level on {message.topic}: without "at", its age is unknown')
        elif datable:
            with self._store.transaction() as db:
                levels.note(db, message.topic, at, level.level)

    def _complain(self, text: str) -> None:
        if text not in self._complained and len(self._complained) < 100:
            self._complained.add(text)
            log.warning(text)
