"""The daemon: cameras on their schedules, one recorder, one publisher, and the watchdog."""

import itertools
import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import edge
from edge.capture.dropfolder import DropFolder, Upload
from edge.capture.live import LiveCamera
from edge.capture.shot import Shot
from edge.checks.memory import CheckerMemory
from edge.config.capture_times import due_now
from edge.config.reloading import WatchedConfig
from edge.config.schema import CameraConfig
from edge.daemon.head_start import HeadStart
from edge.daemon.recorder import Recorder
from edge.daemon.reviewer import Reviewer
from edge.model_cache import load_daemon_models
from edge.pipeline import Pipeline
from edge.publish.connection import Broker
from edge.publish.payloads import Health
from edge.publish.publisher import Publisher
from edge.store import outbox
from edge.store.held import HeldReadings
from edge.store.pictures import free_bytes
from edge.store.schema import call_queue
from edge.store.store import Store, StoreError
from edge.system import notify

if TYPE_CHECKING:
    from edge.messages.messenger import Messenger

log = logging.getLogger(__name__)

_TICK_SECONDS = 1.0
_TICKS_TO_A_CHORE = 10
_FINISH_SECONDS = 2.0


class _Stopping(Exception):
    """Ends a camera's visit."""


class Daemon:
    """Everything that runs on the box, for good or for one wake-up."""

    def __init__(self, watched: WatchedConfig, stop: threading.Event, head_start: HeadStart | None = None) -> None:
        """Raises UserError for whatever would keep it from measuring. It waits for no camera or broker."""
        self._watched = watched
        self._stop = stop
        self._config = config = watched.current()
        broker = Broker(config.mqtt) if config.mqtt else None
        self._store = store = Store(config.data_dir, config.site, config.storage)
        models = head_start.models.result() if head_start else load_daemon_models(config)
        children = head_start.children if head_start else {}
        self._pipeline = Pipeline(config, (), CheckerMemory(config.data_dir, keep=True), models)
        self._reviewer = reviewer = Reviewer(watched, store, self._wake_publisher)
        self._publisher = Publisher(watched, broker, store, self.health, reviewer.date_readings) if broker else None
        self._recorder = Recorder(self._pipeline, store, reviewer.with_reading, self._wake_publisher)
        self._live = {
            camera.name: LiveCamera(camera, store.clock.now, children.get(camera.name))
            for camera in config.cameras
            if not camera.drop_folder
        }
        self._messengers = _messengers(watched, store)
        self._folders: dict[str, DropFolder] = {}
        self._unstored: dict[str, str] = {}
        """Why each camera's last visit could not be stored."""

    def run(self) -> None:
        from edge.daemon.schedule import Timetable  # A single wake-up needs no scheduler.

        if self._publisher:
            self._publisher.start()
        for messenger in self._messengers:
            messenger.start(self._stop)
        timetable = Timetable(self._config.cameras, self.visit)
        notify.send("READY=1", f"STATUS=Watching {len(self._config.cameras)} cameras")
        tick = min(_TICK_SECONDS, (notify.watchdog_seconds() or _TICK_SECONDS) / 4)
        threading.Thread(target=self._keep_house, name="chores", daemon=True).start()
        while not self._stop.wait(tick):
            if timetable.follow_clock():
                log.warning("the clock was set; captures follow the new time")
                self._wake_publisher()
            if self._making_progress(tick):
                notify.send("WATCHDOG=1")
        notify.send("STOPPING=1")
        timetable.stop()
        self._wind_down()

    def run_once(self, wait_for_link: float, send_for: float) -> bool:
        """Measure first, then deliver. Returns whether everything was stored."""
        due = due_now(self._config)
        pool = ThreadPoolExecutor(len(due) or 1)
        visits = [pool.submit(self.visit, camera) for camera in due]
        while wait(visits, timeout=0.2).not_done and not self._stop.is_set():
            pass
        if not self._stop.is_set():
            self._do_chores()
            deadline = time.monotonic() + wait_for_link + send_for
            calling = [messenger.start(self._stop, until_idle=True) for messenger in self._messengers]
            if self._publisher:
                self._publisher.deliver_once(wait_for_link, send_for, self._stop)
            for thread in calling:
                while thread.is_alive() and not self._stop.is_set() and time.monotonic() < deadline:
                    thread.join(0.2)
            self._do_chores()
        finished = not self._stop.is_set()
        self._wind_down()
        return finished and not self._unstored and not self._store.held.all

    def visit(self, camera: CameraConfig) -> None:
        """Capture from one camera, or take in its finished uploads."""
        record = partial(self._record, camera.name)
        try:
            if camera.name in self._live:
                with self._live[camera.name].captured() as shot:
                    record(shot, None)
            else:
                self._folder(camera).poll(record)
                self._reviewer.after_poll(camera.name)
            self._unstored.pop(camera.name, None)
        except _Stopping:
            pass
        except Exception as error:
            if self._unstored.get(camera.name) != str(error):
                log.error("%s: cannot store: %s", camera.name, error, exc_info=not isinstance(error, StoreError))
            self._unstored[camera.name] = str(error)

    @property
    def held(self) -> HeldReadings:
        return self._store.held

    def health(self) -> Health:
        backlog = None
        with suppress(StoreError), self._store.transaction() as db:
            backlog = outbox.backlog(db)
        sure = self._store.clock.now().sure
        warnings = [
            *(f"nothing can be stored: {reason}" for reason in sorted(set(self._unstored.copy().values()))),
            *self._store.warnings,
            *filter(None, [self._watched.warning]),
            *self._pipeline.models.warnings,
            *(messenger.warning for messenger in self._messengers if messenger.warning),
            *(folder.warning for folder in list(self._folders.values()) if folder.warning),
            *([] if sure else ["the clock is not known to be right"]),
        ]
        return Health(
            site=self._config.site,
            box=self._store.box,
            backlog=backlog,
            # Coarse, so that it does not change, and cost a message, with every picture.
            free_disk_mb=int(float(f"{free_bytes(self._store.data_dir) / 1e6:.2g}")),
            device=",".join(self._pipeline.models.devices) or None,
            time_sure=sure,
            warnings=tuple(warnings),
            version=edge.__version__,
            models=tuple(self._pipeline.models.names),
        )

    def _record(self, name: str, shot: Shot, upload: Upload | None) -> bool:
        if self._stop.is_set() and (upload or shot.failure):  # Being stopped is no fault of the camera's.
            raise _Stopping
        return self._recorder.record(self._watched.current().camera(name), shot, upload)

    def _folder(self, camera: CameraConfig) -> DropFolder:
        if camera.name not in self._folders:
            self._folders[camera.name] = DropFolder(self._config.site, camera, self._store, self._store.clock.now)
        return self._folders[camera.name]

    def _wake_publisher(self, camera: str | None = None) -> None:
        if self._publisher:
            self._publisher.wake(camera)

    def _keep_house(self) -> None:
        ticks = itertools.count(1)
        while not self._stop.wait(_TICK_SECONDS):
            if next(ticks) % _TICKS_TO_A_CHORE == 0:
                self._do_chores()
            with suppress(StoreError):
                self._reviewer.keep_up(amended=self._store.was_amended())

    def _do_chores(self) -> None:
        chores = self._store.prune, self._recorder.store_held, self._store.keep_clock, self._reviewer.date_readings
        for chore in (*chores, self._reviewer.keep_up):
            with suppress(StoreError, OSError):  # The next visit reports it.
                chore()

    def _making_progress(self, tick: float) -> bool:
        """While one frame holds the worker there are no pings, so a hang ends in a restart."""
        busy_since = self._recorder.busy_since
        stuck = busy_since is not None and time.monotonic() - busy_since > tick
        return not stuck and (not self._publisher or self._publisher.alive)

    def _wind_down(self) -> None:
        for camera in self._live.values():
            camera.stop()
        idle = self._recorder.finish(_FINISH_SECONDS)
        if self._publisher:
            self._publisher.stop()
        if idle:
            self._store.close()


def _messengers(watched: WatchedConfig, store: Store) -> list[Messenger]:
    targets = watched.current().notify
    with suppress(StoreError), store.transaction() as db:  # On a full disk, the targets of the last start stay.
        call_queue.register(db, targets, store.clock.now().wall)
    if not targets:
        return []
    from edge.daemon.messages import box_messengers

    return box_messengers(watched, store)
