"""The one word for the crew. `clear` keeps them at home, so it is what is left when every doubt is ruled out."""

from collections.abc import Set
from typing import Literal

from edge.assess.freshness import Age
from edge.assess.history import History, Received
from edge.assess.series import LATE
from edge.assess.trend import Trend
from edge.config.schema import CameraConfig
from edge.reading import Kind, parse_time

Verdict = Literal["clear", "filling", "full", "unknown"]

_BARE = 0.02
"""Coverage that is clear whatever `full_at` might be."""


def decide(
    history: History,
    camera: CameraConfig,
    alarms: Set[Kind],
    trend: Trend | None,
    *,
    age: Age,
    recent: bool,
    overdue: bool,
) -> tuple[Verdict, str | None]:
    """With the reason, where it is unknown. The last three describe the newest reading."""
    assert history.newest
    newest = history.newest.reading
    misdated = _misdated_upload(history)
    if overdue:
        return "unknown", _blame_clock(misdated) if misdated else "overdue, no new reading"
    if newest.status == "dark" and "full" in alarms and "blind_camera" not in alarms:
        return "full", None  # No crew comes by night.
    if newest.coverage is None:
        return "unknown", f"{newest.status}: {newest.detail}"
    if "blind_camera" in alarms:
        return "unknown", "the camera is not sending good pictures steadily"
    if "possible_breach" in alarms:
        return "unknown", "the barrier may not be holding"
    if camera.full_at and ("full" in alarms or newest.coverage >= camera.full_at):
        return "full", None

    if misdated and (not recent or (misdated.reading.coverage or 0) >= (camera.full_at or 2)):
        return "unknown", _blame_clock(misdated)
    if not recent:
        return "unknown", "there is no recent reading"
    if not age.proven:
        return "unknown", "the time of the last reading is unsure; run `interceptor check`"
    if newest.geometry and newest.geometry != (camera.geometry and camera.geometry.digest):
        return "unknown", "the region has changed since the last reading"
    if "full_soon" in alarms or "surge" in alarms or (trend and trend.filling):
        return "filling", None
    if camera.full_at is None and newest.coverage > _BARE:
        return "unknown", "full_at is not set"
    return "clear", None


def _misdated_upload(history: History) -> Received | None:
    """The last upload, if it was old when it came. It is late, or else it shows the present by a wrong clock."""
    upload = history.last_upload
    if upload is None or history.newest is None or history.newest.reading.file is None:
        return None
    arrived_at = upload.timing.arrived_at
    return upload if arrived_at and arrived_at - parse_time(upload.reading.captured_at) > LATE else None


def _blame_clock(upload: Received) -> str:
    dated = f"{upload.reading.captured_at[:16].replace('T', ' ')} UTC"
    return f"the last upload is dated {dated}, long before it arrived; check the camera's clock and timezone"
