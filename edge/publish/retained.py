"""The retained messages about each camera: its state and, where the config asks, discovery and a picture."""

from collections.abc import Collection

from sqlalchemy import Connection, select

from edge.config.schema import Config
from edge.publish.delivery import Delivery
from edge.publish.discovery import discovery
from edge.publish.picture import render
from edge.publish.state import current_state
from edge.publish.topics import Topics
from edge.reading import to_json
from edge.store import outlooks
from edge.store.database import recall, remember
from edge.store.pictures import Marked
from edge.store.schema import events
from edge.store.store import Store

_PICTURE_PX = 640
"""Small, since cloud brokers allow a message only 128 KB."""


class RetainedMessages:
    """For one connection."""

    def __init__(self, config: Config, store: Store, topics: Topics, delivery: Delivery) -> None:
        assert config.mqtt
        self._store, self._topics, self._delivery, self._pictures = store, topics, delivery, config.mqtt.pictures
        self._offered: dict[str, str] = {}
        """The path of the picture on its way, by topic."""
        for camera in config.cameras if config.mqtt.home_assistant else ():
            topic, payload = discovery(topics, camera.name, picture=self._pictures != "never")
            delivery.offer(topic, to_json(payload))

    def refresh(self, config: Config, names: Collection[str], now: float) -> None:
        for camera in (camera for camera in config.cameras if camera.name in names):
            topic = self._topics.of_camera(camera.name, "picture")
            with self._store.transaction() as db:
                state, picture = current_state(db, config.site, camera, now), self._picture(db, camera.name)
                is_new = picture and picture.path not in (self._offered.get(topic), recall(db, topic))
            if state.status or state.alarms:
                self._delivery.offer(self._topics.of_camera(camera.name, "state"), to_json(vars(state)))
            if picture and is_new and (jpeg := render(self._store.data_dir, picture, _PICTURE_PX, region_only=True)):
                self._offered[topic] = picture.path
                self._delivery.offer(topic, jpeg, bulky=True)

    def record(self) -> None:
        """Remember delivered pictures, so that the next connection does not pay for them again."""
        for topic in [topic for topic in self._offered if self._delivery.has_delivered(topic)]:
            with self._store.transaction() as db:
                remember(db, topic, self._offered[topic])
            del self._offered[topic]

    def _picture(self, db: Connection, camera: str) -> Marked | None:
        if self._pictures != "events":
            return outlooks.last_measured(db, camera) if self._pictures == "readings" else None
        marked = events.c.camera == camera, events.c.raised, events.c.marks.is_not(None)
        row = db.execute(select(events.c.picture, events.c.marks).where(*marked).order_by(events.c.at.desc()).limit(1))
        return next((Marked(*values) for values in row), None)
