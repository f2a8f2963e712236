"""Readings, settings and the time in; one assessment out. Whatever shows a verdict shows this one."""

import logging
from dataclasses import dataclass, replace
from typing import NamedTuple

from edge.assess.alarms import KINDS, Alarms, judge
from edge.assess.arrivals import is_silent, keeps_coming_late, with_arrival
from edge.assess.freshness import age_of, overdue_after, recent_for, usual_spacing
from edge.assess.history import History, Memory
from edge.assess.series import Row, Series, times_of, without_backdated
from edge.assess.trend import Trend
from edge.assess.verdict import Verdict, decide
from edge.config.schema import CameraConfig
from edge.config.units import DAY
from edge.reading import Kind
from edge.system.clock import Moment

log = logging.getLogger(__name__)

_FROM_FULL_AT: frozenset[Kind] = frozenset({"full", "full_soon"})


class AlarmChange(NamedTuple):
    """An alarm that is raised or cleared, and the reading that was newest then."""

    kind: Kind
    raised: bool
    at: float
    reading_id: str | None


@dataclass(frozen=True)
class Assessment:
    """One camera, as of one moment."""

    verdict: Verdict
    reason: str | None
    trend: Trend | None
    overdue: bool
    holds_for: float | None
    """Seconds until silence alone would change it. None if only news can."""
    memory: Memory
    changes: tuple[AlarmChange, ...]
    """Since the last assessment that was stored, in order."""

    @property
    def alarms(self) -> frozenset[Kind]:
        return self.memory.alarms.active


def assess(history: History, camera: CameraConfig, now: Moment, *, polled: bool = False) -> Assessment:
    """`polled` says that the drop folder has just been read to its end. Until then, silence may be only a backlog."""
    if camera.drop_folder:
        history = replace(history, rows=without_backdated(history.rows), memory=_note_arrival(history, now))
    silent = bool(camera.drop_folder) and _is_silent(history, camera, now)
    if history.newest is None:
        memory, changes = _blinded(history, history.memory, now) if silent and polled else (history.memory, [])
        return Assessment("unknown", "there is no reading yet", None, False, None, memory, tuple(changes))

    age = age_of(history.newest, now)
    spacing = usual_spacing(history, camera)
    recent_limit = recent_for(spacing)
    overdue_limit = overdue_after(history, camera, now.at_least - age.seconds, spacing)
    recent = age.seconds <= recent_limit
    overdue = age.seconds > overdue_limit
    no_news = silent or keeps_coming_late(history.memory.arrivals, now.at_least - age.seconds + recent_limit)
    try:
        if recent:
            memory, changes, trend = _judge_news(history, camera, now, recent_limit, no_news=no_news)
        else:
            memory, changes, trend = _judge_old_news(history, camera, now, overdue=overdue)
    except ArithmeticError, LookupError, ValueError:  # No fault in the judging may cost the reading.
        log.exception("%s: judging the alarms failed", camera.name)
        return Assessment("unknown", "the alarms could not be judged", None, overdue, None, history.memory, ())
    if polled and no_news:
        memory, blinded = _blinded(history, memory, now)
        changes += blinded

    alarms = memory.alarms.active
    if overdue or "blind_camera" in alarms:
        trend = None
    verdict, reason = decide(history, camera, alarms, trend, age=age, recent=recent, overdue=overdue)
    limit = min(recent_limit, overdue_limit) if verdict in ("clear", "filling") else overdue_limit
    return Assessment(verdict, reason, trend, overdue, None if overdue else limit - age.seconds, memory, tuple(changes))


type _Judged = tuple[Memory, list[AlarmChange], Trend | None]


def _judge_news(history: History, camera: CameraConfig, now: Moment, longest_gap: float, *, no_news: bool) -> _Judged:
    """The alarms follow the newest reading, and before it any backlog that leads up to it with no gap."""
    assert history.newest
    newest, rows, memory = history.newest.reading, history.rows, history.memory
    # A reading whose time is unsure is usually dated a moment later. Until then it has no tide to clear an alarm by.
    awaits_date = not newest.time_sure and len(rows) > 1 and Row(*rows[-2]).time_sure
    changes: list[AlarmChange] = []
    for count in range(_first_unjudged(history, longest_gap) + 1, len(rows) + 1):
        row = Row(*rows[count - 1])
        series = Series.of(rows[:count], timed=newest.time_sure)
        alarms, trend = _judge(series, memory, camera.full_at)
        if awaits_date and memory.full_at == camera.full_at:
            alarms = Alarms(alarms.active | memory.alarms.active, memory.alarms.boom_before_breach)
        if no_news:
            alarms = replace(alarms, active=alarms.active | (memory.alarms.active & {"blind_camera"}))
        judged_before = row.id == memory.judged_id and (row.at == memory.judged_at or not newest.time_sure)
        changes += _differences(memory.alarms, alarms, now.wall if judged_before else row.at, row.id)
        judged_at = row.at if newest.time_sure else memory.judged_at
        memory = Memory(alarms, camera.full_at, series.basis, row.id, judged_at, memory.arrivals)
    return memory, changes, trend


def _judge_old_news(history: History, camera: CameraConfig, now: Moment, *, overdue: bool) -> _Judged:
    """It calls nobody, and stands nobody down. Only a new `full_at` can clear the alarms that came of the old one."""
    assert history.newest
    newest, memory = history.newest.reading, history.memory
    if overdue and memory.full_at == camera.full_at:
        return memory, [], None
    judged, trend = _judge(Series.of(history.rows, timed=newest.time_sure), memory, camera.full_at)
    if memory.full_at == camera.full_at:
        return memory, [], trend
    alarms = replace(memory.alarms, active=memory.alarms.active - (_FROM_FULL_AT - judged.active))
    changes = _differences(memory.alarms, alarms, now.wall, newest.id)
    return replace(memory, alarms=alarms, full_at=camera.full_at), changes, trend


def _judge(series: Series, memory: Memory, full_at: float | None) -> tuple[Alarms, Trend | None]:
    """What was judged by other settings is judged afresh."""
    before = memory.alarms
    if memory.full_at not in (None, full_at):
        before = replace(before, active=before.active - _FROM_FULL_AT)
    if series.basis not in (None, memory.basis):
        before = replace(before, boom_before_breach=None)
    return judge(series, before, full_at, new_full_at=memory.full_at != full_at)


def _first_unjudged(history: History, longest_gap: float) -> int:
    """An index into the rows. The newest is always judged, since its time or the settings may have changed."""
    assert history.newest
    rows, memory = history.rows, history.memory
    first = len(rows) - 1
    if not history.newest.reading.time_sure or Row(*rows[first]).id == memory.judged_id:
        return first
    times = times_of(rows)
    opens = max(memory.judged_at, times[-1] - DAY)
    while first and times[first - 1] > opens and times[first] - times[first - 1] <= longest_gap:
        if Row(*rows[first - 1]).id == memory.judged_id:
            break
        first -= 1
    return first


def _note_arrival(history: History, now: Moment) -> Memory:
    arrived_at = history.last_upload.timing.arrived_at if history.last_upload else None
    if not now.sure:
        return history.memory
    return replace(history.memory, arrivals=with_arrival(history.memory.arrivals, arrived_at, now.wall))


def _is_silent(history: History, camera: CameraConfig, now: Moment) -> bool:
    arrivals, upload = history.memory.arrivals, history.last_upload
    quiet = [now.at_least - arrivals[-1]] if arrivals else []
    if upload:
        quiet.append(age_of(upload, now).seconds)
    dated = upload is None or upload.timing.arrived_at is not None  # If not, its habits by time of day are no guide.
    return bool(quiet) and is_silent(arrivals if dated else (), min(quiet), camera.every)


def _blinded(history: History, memory: Memory, now: Moment) -> tuple[Memory, list[AlarmChange]]:
    alarms = replace(memory.alarms, active=memory.alarms.active | {"blind_camera"})
    reading_id = history.newest.reading.id if history.newest else None
    return replace(memory, alarms=alarms), _differences(memory.alarms, alarms, now.wall, reading_id)


def _differences(before: Alarms, after: Alarms, at: float, reading_id: str | None) -> list[AlarmChange]:
    changed = before.active ^ after.active
    return [AlarmChange(kind, kind in after.active, at, reading_id) for kind in KINDS if kind in changed]
