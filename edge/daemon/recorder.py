"""A frame's way from camera to broker, on the one inference worker."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import nullcontext, suppress
from dataclasses import replace

from sqlalchemy import Connection

from edge.capture.dropfolder import Upload
from edge.capture.shot import Shot, file_id
from edge.config.schema import CameraConfig
from edge.daemon.attempts import MOST_DEATHS, Attempts
from edge.pipeline import Outcome, Pipeline
from edge.reading import Reading
from edge.store import levels
from edge.store.journal import Extras
from edge.store.store import Store, StoreError

log = logging.getLogger(__name__)


class Recorder:
    """Measures each shot, and commits its reading together with the events that follow from it."""

    def __init__(
        self,
        pipeline: Pipeline,
        store: Store,
        review: Callable[[Connection, str], None],
        publish: Callable[[str], None],
    ) -> None:
        """`review` and `publish` take a camera's name, before the commit and after it."""
        self._pipeline = pipeline
        self._store = store
        self._review = review
        self._publish = publish
        self._attempts = Attempts(store.data_dir)
        self._worker = ThreadPoolExecutor(1, "inference")
        self.busy_since: float | None = None

    def record(self, camera: CameraConfig, shot: Shot, upload: Upload | None = None) -> bool:
        """Returns False for an upload that may still be arriving. Raises StoreError."""
        return self._worker.submit(self._timed, camera, shot, upload).result()

    def store_held(self) -> None:
        if self._store.held.all:
            self._worker.submit(self._store_held).result()

    def finish(self, seconds: float) -> bool:
        """Let frames already handed over be stored. Returns False if the worker is still busy."""
        return bool(wait([self._worker.submit(self._store_held)], seconds).done)

    def _record(self, camera: CameraConfig, shot: Shot, upload: Upload | None) -> bool:
        if upload and self._is_repeat(camera, shot, upload):
            return True
        with self._attempts.of(camera.name, shot.id) if upload else nullcontext(0) as deaths:
            outcome = self._skip(camera, shot) if deaths >= MOST_DEATHS else self._measure(camera, shot)
            if outcome.reading.status == "corrupt" and shot.may_grow:
                return False
            extras = Extras(shot.timing, shot.moment, outcome.marks(), outcome.jpeg(), camera.geometry)
        try:
            self._store_held()
            self._add(outcome.reading, extras, upload)
        except StoreError:
            if not upload:
                self._store.hold(outcome.reading, extras)
                self._publish(camera.name)
            raise
        return True

    def _measure(self, camera: CameraConfig, shot: Shot) -> Outcome:
        return self._pipeline.read(camera, replace(shot, level=self._level(camera, shot)))

    def _skip(self, camera: CameraConfig, shot: Shot) -> Outcome:
        failure = f"the process died {MOST_DEATHS} times while it read this picture, so it is skipped"
        return Outcome(replace(self._pipeline.read(camera, replace(shot, failure=failure)).reading, status="error"))

    def _is_repeat(self, camera: CameraConfig, shot: Shot, upload: Upload) -> bool:
        """What was measured under an earlier `site` shows that river, and not this one."""
        earlier_ids = (file_id(site, camera.name, upload.path, shot.data) for site in self._store.earlier_sites)
        return self._store.skip_if_stored([shot.id, *earlier_ids], camera.name, upload)

    def _level(self, camera: CameraConfig, shot: Shot) -> float | None:
        if camera.level and shot.time_sure:
            with suppress(StoreError), self._store.transaction() as db:
                return levels.nearest(db, camera.level, shot.captured_at)
        return None

    def _timed(self, camera: CameraConfig, shot: Shot, upload: Upload | None) -> bool:
        self.busy_since = time.monotonic()
        try:
            return self._record(camera, shot, upload)
        finally:
            self.busy_since = None

    def _store_held(self) -> None:
        while held := self._store.held.all:
            self._add(held[0].reading, held[0].extras)
            held.popleft()

    def _add(self, measured: Reading, extras: Extras, upload: Upload | None = None) -> None:
        if reading := self._store.add(measured, extras, upload, lambda db: self._review(db, measured.camera)):
            self._publish(reading.camera)
            result = reading.detail if reading.coverage is None else f"coverage {reading.coverage:.1%}"
            log.info("%s #%d %s: %s", reading.camera, reading.seq, reading.status, result)
