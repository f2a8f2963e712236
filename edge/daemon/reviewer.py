"""Running the assessor whenever its answer may have changed, and storing the events that follow."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import Connection

from edge.assess.assessor import Assessment, assess
from edge.config.reloading import WatchedConfig
from edge.config.schema import CameraConfig
from edge.store import cameras, events, outbox
from edge.store.store import Store
from edge.system.clock import JUMP_SECONDS, Moment

_SILENCE_SECONDS = 30.0
"""A drop folder is judged for silence no more often than this."""


def review(db: Connection, site: str, camera: CameraConfig, now: Moment, *, polled: bool = False) -> Assessment:
    history = cameras.load_history(db, site, camera.name)
    assessment = assess(history, camera, now, polled=polled)
    if assessment.memory != history.memory:
        cameras.save_memory(db, site, camera.name, assessment.memory)
    for change in assessment.changes:
        events.record(db, site, camera.name, change)
    return assessment


@dataclass(frozen=True)
class _Review:
    camera: CameraConfig
    at: Moment
    assessment: Assessment

    def is_outdated(self, camera: CameraConfig, now: Moment) -> bool:
        holds_for = self.assessment.holds_for
        ran_out = holds_for is not None and now.uptime - self.at.uptime > holds_for
        clock_changed = now.sure != self.at.sure or abs(now.booted_at - self.at.booted_at) > JUMP_SECONDS
        return ran_out or clock_changed or camera is not self.camera


class Reviewer:
    """Keeps each camera's assessment in step with its readings, its settings and the time."""

    def __init__(self, watched: WatchedConfig, store: Store, announce: Callable[[str], None]) -> None:
        """`announce` is told the name of a camera whose state is worth sending again."""
        self._watched = watched
        self._store = store
        self._announce = announce
        self._last: dict[str, _Review] = {}
        self._silence_due: dict[str, float] = {}
        self._lock = threading.Lock()

    def with_reading(self, db: Connection, name: str) -> None:
        """Inside the transaction that adds a reading, so that its events commit with it."""
        self._review(db, name)

    def after_poll(self, name: str) -> None:
        """A drop folder has been read to its end. Raises StoreError."""
        if time.monotonic() >= self._silence_due.get(name, 0):
            self._silence_due[name] = time.monotonic() + _SILENCE_SECONDS
            with self._store.transaction() as db:
                assessment = self._review(db, name, polled=True)
            if assessment.changes:
                self._announce(name)

    def keep_up(self, *, amended: bool = False) -> None:
        """Cheap when nothing has changed. `amended` says that another process has written. Raises StoreError."""
        with self._lock:
            if amended:
                self._last.clear()
            now = self._store.clock.now()
            outdated = [
                camera.name
                for camera in self._watched.current().cameras
                if not (last := self._last.get(camera.name)) or last.is_outdated(camera, now)
            ]
            for name in outdated:
                try:
                    with self._store.transaction() as db:
                        self._review(db, name)
                except BaseException:
                    self._last.pop(name, None)
                    raise
                self._announce(name)

    def date_readings(self) -> bool:
        """Date what was taken while the clock was unsure, and judge it. Returns whether any must still wait."""
        now = self._store.clock.now()
        names = [camera.name for camera in self._watched.current().cameras]
        with self._store.transaction() as db:
            if not outbox.has_undated(db, now.boot):
                return False
            if not now.sure:
                return True
            outbox.redate(db, now)
            for name in names:
                self._review(db, name)
        for name in names:
            self._announce(name)
        return False

    def _review(self, db: Connection, name: str, *, polled: bool = False) -> Assessment:
        config, now = self._watched.current(), self._store.clock.now()
        camera = config.camera(name)
        assessment = review(db, config.site, camera, now, polled=polled)
        if not polled:  # That one is announced only for an alarm, so it must not hide a change from `keep_up`.
            self._last[name] = _Review(camera, now, assessment)
        return assessment
