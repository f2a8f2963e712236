"""When a file's picture was taken: from its name, else its EXIF, else its arrival. In doubt, it says why."""

import logging
import math
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import cache
from itertools import product
from typing import NamedTuple

from edge.capture.decode import CorruptFrame, Frame
from edge.capture.name_times import (
    ANY_TIME,
    WIDEST_ZONE_GAP,
    Span,
    folder_days,
    instants,
    read_name,
    times_of_day,
    whole_day,
)
from edge.capture.shot import Shot, file_id, printable
from edge.config.schema import CameraConfig
from edge.config.time_format import TimeFormat, TimeSource
from edge.config.units import DAY, HOUR
from edge.system.clock import AHEAD_SECONDS, Moment

log = logging.getLogger(__name__)

EARLIEST = 1_262_476_800
"""2010-01-03. A camera that has lost its clock starts again at 1970, 2000 or the first day of 2010."""
_AGREE_SECONDS = HOUR / 2 - 1
"""Two times this close confirm each other. It is under half of the hour that repeats when the clocks go back."""
_LAST_MTIME = 2**32
"""Some file systems give times that no calendar holds."""
_ZONE_STEP = HOUR / 4
_SAME_CLOCK_SECONDS = 60

_AMBIGUOUS = "the file's name can be read as more than one time; set the camera's time_format"
_REPEATED_HOUR = "the time is in the hour that repeats when the clocks go back; set the camera and timezone to UTC"
_CONFLICT = "the file's name and its EXIF give different times; set the camera's time_format to say which is right"
_OTHER_DAY = "the path gives a date but no time, and the file arrived on another day; set the camera's time_format"
_NO_DATE = "the file's name has a time of day, but no date that can be read; set the camera's time_format"
_NO_MATCH = "the file's name does not match the camera's time_format"
_NO_EXIF = 'time_format is "exif", but the picture has no usable EXIF time'


class Claim(NamedTuple):
    """What a file says of its own time."""

    taken: float | None
    """None if it says nothing, so that its arrival must do."""
    doubt: str | None = None


@dataclass(frozen=True)
class FileShot(Shot):
    """A shot that came as a file."""

    time_doubt: str | None = None
    """Why the file leaves its time unsure, and the fix."""


def date_file(site: str, camera: CameraConfig, path: str, data: bytes, mtime: float, now: Moment) -> FileShot:
    """`path` is relative, with forward slashes."""
    latest = now.wall + AHEAD_SECONDS if now.sure else math.inf
    taken, doubt = claimed_time(camera, path, data, mtime, Span(EARLIEST, latest))
    sure = doubt is None
    if doubt:
        _warn_once(camera.name, doubt)
    if taken is None:
        taken, clock_is_sure = _arrival(mtime, now)
        sure = sure and clock_is_sure
    return FileShot(file_id(site, camera.name, path, data), taken, sure, data, file=printable(path), time_doubt=doubt)


def claimed_time(camera: CameraConfig, path: str, data: bytes, mtime: float, plausible: Span = ANY_TIME) -> Claim:
    """What the camera says. A time outside `plausible` gives way to the next source."""
    source = camera.time_format
    if source == "arrival":
        return Claim(None)
    every_reading = _name_spans(path, camera.timezone, source)
    named = _within(every_reading, plausible)
    if isinstance(source, TimeFormat) and source.has_time_of_day and named:
        return _choose(named, mtime)
    claim = _with_exif(named, _exif_spans(data, camera.timezone), mtime, plausible)
    if source == "exif":
        return claim or Claim(None, _NO_EXIF)
    claim = claim or _choose(named or _within(folder_days(path, camera.timezone), plausible) or [ANY_TIME], mtime)
    if source and not every_reading:
        return claim._replace(doubt=_NO_MATCH)
    if claim == Claim(None) and not every_reading and _names_another_hour(path, camera.timezone, mtime):
        return Claim(None, _NO_DATE)
    return claim


def time_in_name(path: str, zone: tzinfo, source: TimeSource | None = None) -> float | None:
    """For putting files in order without opening them. None unless the name gives one time."""
    spans = [span for span in _name_spans(path, zone, source) if span.end >= EARLIEST]
    times = [span.start for span in spans if span.is_instant]
    return min(times) if times and max(times) - min(times) <= HOUR else None


def _name_spans(path: str, zone: tzinfo, source: TimeSource | None) -> list[Span]:
    if source is None:
        return read_name(path, zone)
    if not isinstance(source, TimeFormat) or not (found := source.find(path)):
        return []
    with suppress(ValueError, OverflowError):  # The first and the last year of the calendar have no epoch.
        return instants(found, zone) if source.has_time_of_day else [whole_day(found.date(), zone)]
    return []


def _exif_spans(data: bytes, zone: tzinfo) -> list[Span]:
    with suppress(CorruptFrame, ValueError, OverflowError):
        frame = Frame.parse(data)
        stated = (frame.exif_time or "").strip(" \0")
        offset = (frame.exif_offset or "").strip(" :\0")
        # EXIF has colons in its dates, but some cameras write dashes or slashes.
        moment = datetime.fromisoformat(f"{stated[:4]}-{stated[5:7]}-{stated[8:19]}")
        with suppress(ValueError):
            moment = moment.replace(tzinfo=datetime.strptime(offset, "%z").tzinfo)
        return instants(moment, zone)
    return []


def _within(spans: list[Span], limits: Span) -> list[Span]:
    return [span for span in spans if span.end >= limits.start and span.start <= limits.end]


def _with_exif(named: list[Span], exif: list[Span], mtime: float, plausible: Span) -> Claim | None:
    """None if EXIF adds nothing to the name."""
    # An EXIF time in the future is of no use, but it still shows that one of the camera's clocks is wrong.
    if named and (since_reset := _within(exif, Span(plausible.start, math.inf))):
        claim = _compare(named, since_reset, mtime)
        if claim.taken is None or plausible.distance(claim.taken) == 0:
            return claim
    usable = _within(exif, plausible)
    return _choose(usable, mtime) if usable else None


def _names_another_hour(path: str, zone: tzinfo, mtime: float) -> bool:
    """Whether a name with no date shows that the picture was not taken when it arrived."""
    day = datetime.fromtimestamp(min(max(mtime, EARLIEST), _LAST_MTIME), zone).date()
    times = [datetime.combine(day, clock, clock.tzinfo or zone).timestamp() for clock in times_of_day(path)]
    return bool(times) and all(abs(math.remainder(taken - mtime, DAY)) > _AGREE_SECONDS for taken in times)


def _choose(spans: list[Span], mtime: float) -> Claim:
    """The one time that the readings agree on, or that a prompt arrival confirms. Otherwise the likeliest."""
    times = [span.start for span in spans if span.is_instant]
    if not times:
        on_the_day = any(span.distance(mtime) <= _AGREE_SECONDS for span in spans)
        return Claim(None, None if on_the_day else _OTHER_DAY)
    spread = max(times) - min(times)
    if len(times) == len(spans) and spread <= AHEAD_SECONDS:
        return Claim(min(times))
    nearest = min(times, key=lambda taken: abs(mtime - taken))
    if abs(mtime - nearest) <= _AGREE_SECONDS:
        return Claim(nearest)
    likeliest = max((taken for taken in times if taken <= mtime), default=nearest)
    return Claim(likeliest, _REPEATED_HOUR if len(spans) == 2 and spread == HOUR else _AMBIGUOUS)


def _compare(named: list[Span], exif: list[Span], mtime: float) -> Claim:
    """The name's time, if EXIF bears it out; EXIF's, if the name leaves room for it."""
    agreeing = [span for span in named if any(span.distance(own.start) <= AHEAD_SECONDS for own in exif)]
    if agreeing:
        return _choose(agreeing if all(span.is_instant for span in agreeing) else exif, mtime)
    # One clock written in two zones is no conflict, once a stated zone or the arrival shows which is right.
    for right, wrong in [*product(named, exif), *product(exif, named)]:
        shown = (right.zone_stated and not wrong.zone_stated) or right.distance(mtime) <= AHEAD_SECONDS
        if shown and right.is_instant and wrong.is_instant and _differ_by_zone(right.start, wrong.start):
            return Claim(right.start)
    return _choose(named, mtime)._replace(doubt=_CONFLICT)


def _differ_by_zone(first: float, second: float) -> bool:
    gap = abs(first - second)
    return gap <= WIDEST_ZONE_GAP and abs(math.remainder(gap, _ZONE_STEP)) <= _SAME_CLOCK_SECONDS


def _arrival(mtime: float, now: Moment) -> tuple[float, bool]:
    """When a file arrived, and whether that is sure."""
    if not now.sure:
        return min(mtime, now.wall), False
    if EARLIEST <= mtime <= now.wall + AHEAD_SECONDS:
        return mtime, True
    return now.wall, False


@cache
def _warn_once(camera: str, doubt: str) -> None:
    log.warning("%s: time_sure is false, because %s", camera, doubt)
