"""A camera's `state`: an assessment and the newest figures as one flat record, for MQTT and the dashboards."""

from dataclasses import dataclass
from typing import Annotated

from edge.assess.alarms import KINDS
from edge.assess.arrivals import next_arrival
from edge.assess.assessor import assess
from edge.assess.freshness import age_of
from edge.assess.history import History
from edge.assess.verdict import Verdict
from edge.config.capture_times import next_capture
from edge.config.schema import CameraConfig
from edge.reading import OR_NEWER, Amount, Count, Kind, Label, Name, Number, Prose, Share, Status, Time, format_time
from edge.system.clock import Moment


@dataclass(frozen=True, kw_only=True)
class State:
    """A camera as of `assessed_at`. The figures are those of the newest good reading."""

    site: Name
    camera: Name
    box: Label | None = None
    seq: Count | None = None
    event_seq: Count | None = None
    amendment_seq: Count | None = None
    status: Annotated[Status, OR_NEWER] | None = None
    detail: Prose | None = None
    status_at: Time | None = None
    coverage: Share | None = None
    coverage_at: Time | None = None
    coverage_age: Amount | None = None
    time_sure: bool = True
    in_system_m2: Amount | None = None
    full_at: Share | None = None
    fill: Amount | None = None
    verdict: Annotated[Verdict, OR_NEWER] = "unknown"
    reason: Prose | None = None
    overdue: bool = False
    assessed_at: Time | None = None
    valid_until: Time | None = None
    rate_per_hour: Number | None = None
    full_eta: Time | None = None
    full_eta_earliest: Time | None = None
    full_eta_latest: Time | None = None
    alarms: tuple[Annotated[Kind, OR_NEWER], ...] = ()
    next_expected_at: Time | None = None
    timezone: Label = "UTC"
    active_hours: Label | None = None
    unrecognised: Share | None = None
    """Of the newest reading."""


def state_of(history: History, site: str, camera: CameraConfig, now: Moment) -> State:
    assessment = assess(history, camera, now)
    newest = history.newest.reading if history.newest else None
    good = history.newest_good.reading if history.newest_good else None
    age = age_of(history.newest_good, now) if history.newest_good else None
    coverage = good.coverage if good else None
    trend = assessment.trend
    eta = trend.reaches(camera.full_at) if trend and camera.full_at and assessment.verdict != "full" else None
    due = max(now.wall, next_arrival(assessment.memory.arrivals)) if now.sure else now.wall
    return State(
        site=site,
        camera=camera.name,
        box=history.box,
        seq=history.seq,
        event_seq=history.event_seq,
        amendment_seq=history.amendment_seq,
        status=newest.status if newest else None,
        detail=newest.detail if newest else None,
        status_at=newest.captured_at if newest else None,
        coverage=coverage,
        coverage_at=good.captured_at if good else None,
        coverage_age=round(age.seconds, 1) if age and age.proven else None,
        time_sure=now.sure and all(reading.time_sure for reading in (newest, good) if reading),
        in_system_m2=good.in_system_m2 if good else None,
        full_at=camera.full_at,
        fill=round(coverage / camera.full_at, 4) if coverage is not None and camera.full_at else None,
        verdict=assessment.verdict,
        reason=assessment.reason,
        overdue=assessment.overdue,
        assessed_at=format_time(now.wall),
        valid_until=None if assessment.holds_for is None else format_time(now.wall + assessment.holds_for),
        rate_per_hour=round(trend.rate, 5) if trend else None,
        full_eta=_to_the_second(eta and eta.likely),
        full_eta_earliest=_to_the_second(eta and eta.earliest),
        full_eta_latest=_to_the_second(eta and eta.latest),
        alarms=tuple(kind for kind in KINDS if kind in assessment.alarms),
        next_expected_at=format_time(next_capture(camera, due)),
        timezone=camera.timezone.key or "UTC",
        active_hours=str(camera.active_hours) if camera.active_hours else None,
        unrecognised=newest.unrecognised if newest else None,
    )


def _to_the_second(epoch: float | None) -> str | None:
    return format_time(round(epoch)) if epoch else None
