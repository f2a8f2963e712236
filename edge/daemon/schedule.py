"""APScheduler, set up to survive hung cameras and a clock that jumps."""

import logging
import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger

from edge.config.capture_times import is_active, next_capture
from edge.config.schema import CameraConfig
from edge.system.clock import uptime

_JUMP_SECONDS = 2.0


class _Aligned(BaseTrigger):  # type: ignore[misc]
    def __init__(self, camera: CameraConfig) -> None:
        self._camera = camera

    def get_next_fire_time(self, previous: datetime | None, now: datetime) -> datetime:
        """Counted from now: missed captures cannot be made up, and since 1970 there are 30 million."""
        return datetime.fromtimestamp(next_capture(self._camera, now.timestamp()), UTC)


class Timetable:
    """Visits each camera when it is due, on a thread of its own."""

    def __init__(self, cameras: Sequence[CameraConfig], visit: Callable[[CameraConfig], None]) -> None:
        """Starts at once, with a first visit to each camera that is within its hours."""
        logging.getLogger("apscheduler").setLevel(logging.ERROR)  # It warns of each run that a slow one skips.
        self._scheduler = BackgroundScheduler(
            timezone=UTC,
            executors={"default": ThreadPoolExecutor(len(cameras))},  # A thread each, so none waits.
            job_defaults={"coalesce": True, "misfire_grace_time": None, "max_instances": 1},
        )
        self._booted_at = time.time() - uptime()
        for camera in cameras:
            first = {"next_run_time": datetime.now(UTC)} if is_active(camera, time.time()) else {}
            self._scheduler.add_job(visit, _Aligned(camera), [camera], **first)
        self._scheduler.start()

    def follow_clock(self) -> bool:
        """Plan again if the clock was set, or jobs would wait for a time that is now far off."""
        booted_at = time.time() - uptime()
        jumped = abs(booted_at - self._booted_at) > _JUMP_SECONDS
        self._booted_at = booted_at
        if jumped:
            for job in self._scheduler.get_jobs():
                job.reschedule(job.trigger)
        return jumped

    def stop(self) -> None:
        self._scheduler.shutdown(wait=False)
