"""The retained messages about each camera: its state and, where the config asks, discovery and a picture."""

import math
from collections.abc import Collection
from dataclasses import asdict, replace

from sqlalchemy import Connection

from edge.assess.freshness import recent_for, usual_spacing
from edge.assess.history import History
from edge.assess.state import State, state_of
from edge.config.schema import CameraConfig, Config
from edge.publish.delivery import Delivery
from edge.publish.discovery import discovery
from edge.publish.payloads import Ended
from edge.publish.picture import render
from edge.publish.topics import Topics
from edge.reading import to_json
from edge.store import events, pictures
from edge.store.cameras import load_history
from edge.store.database import recall, remember
from edge.store.identity import ended_counts
from edge.store.store import Store

_PICTURE_PX = 640
"""Small, since cloud brokers allow a message only 128 KB."""
_EXPIRY_STEP = 900
"""So that discovery is not sent again for every wobble in a camera's spacing."""


class RetainedMessages:
    """For one connection."""

    def __init__(self, config: Config, store: Store, topics: Topics, delivery: Delivery) -> None:
        assert config.mqtt
        self._store = store
        self._topics = topics
        self._delivery = delivery
        self._pictures = config.mqtt.pictures
        self._home_assistant = config.mqtt.home_assistant
        self._has_told_ended = False
        self._states: dict[str, State] = {}
        """What was last said of each camera, without the parts that change by the second."""
        self._offered: dict[str, str] = {}
        """The path of the picture on its way, by topic."""

    def refresh(self, config: Config, names: Collection[str]) -> None:
        if not self._has_told_ended:
            self._offer_ended(config)
        for camera in (camera for camera in config.cameras if camera.name in names):
            topic = self._topics.of_camera(camera.name, "picture")
            with self._store.transaction() as db:
                history = self._store.held.added_to(load_history(db, config.site, camera.name), camera.name)
                picture = self._picture(db, camera.name)
                is_new = picture and picture.path not in (self._offered.get(topic), recall(db, topic))
            if self._home_assistant:
                self._offer_discovery(camera, history)
            self._offer_state(state_of(history, config.site, camera, self._store.clock.now()))
            if picture and is_new and (jpeg := render(self._store.data_dir, picture, _PICTURE_PX, region_only=True)):
                self._offered[topic] = picture.path
                self._delivery.offer(topic, jpeg, bulky=True)

    def record(self) -> None:
        """Remember delivered pictures, so that the next connection does not pay for them again."""
        for topic in [topic for topic in self._offered if self._delivery.has_delivered(topic)]:
            with self._store.transaction() as db:
                remember(db, topic, self._offered[topic])
            del self._offered[topic]

    def _offer_discovery(self, camera: CameraConfig, history: History) -> None:
        """A sleeping box leaves no will, so its entities must expire by themselves."""
        expire_after = math.ceil(recent_for(usual_spacing(history, camera)) / _EXPIRY_STEP) * _EXPIRY_STEP
        topic, payload = discovery(
            self._topics, camera.name, picture=self._pictures != "never", expire_after=expire_after
        )
        self._delivery.offer(topic, to_json(payload))

    def _offer_ended(self, config: Config) -> None:
        with self._store.transaction() as db:
            counts = ended_counts(db, config.site, [camera.name for camera in config.cameras])
        if counts:
            self._delivery.offer(self._topics.ended, to_json(asdict(Ended(site=config.site, counts=tuple(counts)))))
        self._has_told_ended = True

    def _offer_state(self, state: State) -> None:
        news = replace(state, assessed_at=None, valid_until=None, coverage_age=None, next_expected_at=None)
        if (state.status or state.alarms or state.amendment_seq) and news != self._states.get(state.camera):
            self._states[state.camera] = news
            self._delivery.offer(self._topics.of_camera(state.camera, "state"), to_json(vars(state)))

    def _picture(self, db: Connection, camera: str) -> pictures.Marked | None:
        if self._pictures == "events":
            return events.picture_of_last_alarm(db, self._topics.site, camera)
        if self._pictures == "never":
            return None
        newest = pictures.of_latest(db, self._topics.site, camera)  # A `moved` or `unfamiliar` one has marks too.
        return newest if newest and newest.marks else pictures.of_latest(db, self._topics.site, camera, good=True)
