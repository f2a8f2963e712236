"""A camera's `state`: the answer to how full it is, and when the crew must go."""

from sqlalchemy import Connection, select

from edge.assess.alarms import KINDS, Outlook
from edge.assess.arrivals import next_arrival
from edge.config.capture_times import next_capture
from edge.config.schema import CameraConfig
from edge.publish.payloads import State, Verdict
from edge.reading import Reading, format_time
from edge.store import history, outlooks
from edge.store.schema import cameras

_BARE = 0.02
"""Coverage that is clear whatever `full_at` might be."""


def current_state(db: Connection, site: str, camera: CameraConfig, now: float) -> State:
    latest, outlook = history.latest(db, camera.name), outlooks.current(db, camera.name)
    good = latest if latest and latest.status == "ok" else history.latest(db, camera.name, good=True)
    verdict, reason = _verdict(latest, outlook, camera.full_at)
    trend = None if "blind_camera" in outlook.alarms else outlook.trend
    eta = trend.reaches(camera.full_at) if trend and camera.full_at and verdict != "full" else None
    likely, earliest, at_worst = (format_time(round(moment)) if moment else None for moment in eta or [None] * 3)
    due = max(now, next_arrival(outlooks.arrivals(db, camera.name))) if camera.drop_folder else now
    coverage = good.coverage if good else None
    return State(
        site=site,
        camera=camera.name,
        box=history.box(db),
        seq=db.scalar(select(cameras.c.seq).where(cameras.c.name == camera.name)) or 0,
        status=latest.status if latest else None,
        detail=latest.detail if latest else None,
        status_at=latest.captured_at if latest else None,
        coverage=coverage,
        coverage_at=good.captured_at if good else None,
        time_sure=all(reading.time_sure for reading in (latest, good) if reading),
        in_system_m2=good.in_system_m2 if good else None,
        full_at=camera.full_at,
        fill=round(coverage / camera.full_at, 4) if coverage is not None and camera.full_at else None,
        verdict=verdict,
        reason=reason,
        rate_per_hour=round(trend.rate, 5) if trend else None,
        full_eta=likely,
        full_eta_earliest=earliest,
        full_eta_latest=at_worst,
        alarms=tuple(kind for kind in KINDS if kind in outlook.alarms),
        next_expected_at=format_time(next_capture(camera, due)),
        timezone=camera.timezone.key or "UTC",
    )


def _verdict(latest: Reading | None, outlook: Outlook, full_at: float | None) -> tuple[Verdict, str | None]:
    """With the reason, where it is unknown."""
    alarms, trend = outlook
    if latest is None:
        return "unknown", "there is no reading yet"
    if latest.status == "dark" and "full" in alarms and "blind_camera" not in alarms:
        return "full", None  # No crew comes by night.
    if latest.coverage is None:
        return "unknown", f"{latest.status}: {latest.detail}"
    if "blind_camera" in alarms:
        return "unknown", "the camera is not sending good pictures steadily"
    if "possible_breach" in alarms:
        return "unknown", "the barrier may not be holding"
    if full_at and ("full" in alarms or latest.coverage >= full_at):
        return "full", None
    if "full_soon" in alarms or "surge" in alarms or (trend and trend.filling):
        return "filling", None
    if full_at is None and latest.coverage > _BARE:
        return "unknown", "full_at is not set"
    return "clear", None
