"""When each camera is due: on multiples of `every` on its own wall clock, within its active hours."""

import math
import time
from datetime import datetime, timedelta

from edge.config.schema import CameraConfig, Config


def is_active(camera: CameraConfig, epoch: float) -> bool:
    local = datetime.fromtimestamp(epoch, camera.timezone)
    return camera.active_hours is None or local.time().replace(microsecond=0) in camera.active_hours


def due_now(config: Config) -> list[CameraConfig]:
    return [camera for camera in config.cameras if is_active(camera, time.time())]


def next_capture(camera: CameraConfig, after: float) -> float:
    due = _next_multiple(camera, after)
    hours = camera.active_hours
    if hours is None or is_active(camera, due):
        return due
    local = datetime.fromtimestamp(after, camera.timezone)
    openings = (datetime.combine(local.date() + timedelta(days), hours.start, camera.timezone) for days in range(3))
    opening = next(moment.timestamp() for moment in openings if moment.timestamp() > after)
    due = _next_multiple(camera, opening - 1e-3)
    return due if is_active(camera, due) else opening  # Hours too short to hold a multiple get one capture.


def _next_multiple(camera: CameraConfig, after: float) -> float:
    def offset_at(epoch: float) -> float:
        return (datetime.fromtimestamp(epoch, camera.timezone).utcoffset() or timedelta()).total_seconds()

    def multiple(offset: float) -> float:
        return (math.floor((after + offset) / camera.every + 1e-6 / camera.every) + 1) * camera.every - offset

    due = multiple(offset_at(after))
    shifted = multiple(offset_at(due))  # Differs when the clocks change in between.
    return shifted if offset_at(shifted) == offset_at(due) else due
