"""When a file's picture was taken: from its name, else its EXIF, else its arrival."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, tzinfo

from edge.capture.decode import CorruptFrame, Frame
from edge.capture.shot import Shot, file_id, printable
from edge.config.schema import CameraConfig
from edge.system.clock import Moment

EARLIEST = 1_262_476_800
"""2010-01-03. A camera that has lost its clock starts again at 1970, 2000 or the first day of 2010."""
AHEAD_SECONDS = 600
_HOUR = 3600

_EPOCH = re.compile(r"(?<![\dA-Za-z])([12]\d{9})(?:\d{3}|\d{6})?(?![\dA-Za-z])")
_DATE = r"(?<!\d)((?:19|20)\d\d)[-_.:/]?(\d\d)[-_.:/]?(\d\d)"
_TIME = r"(\d\d)[-_.:h/]?(\d\d)(?:[-_.:m/]?(\d\d)(?:\.?\d{2,3})?)?(?!\d)"
_CALENDAR = re.compile(rf"{_DATE}(?:/\d{{3}}/jpg/|[-_T /]{{0,3}}| at ){_TIME}(Z(?![A-Za-z])|\+\d\d:?\d\d)?")


def date_file(site: str, camera: CameraConfig, path: str, data: bytes, mtime: float, now: Moment) -> Shot:
    """`path` is relative, with forward slashes."""
    identity, file = file_id(site, camera.name, path, data), printable(path)
    latest = now.wall + AHEAD_SECONDS if now.sure else float("inf")
    for earlier, later in _claims(path, data, camera.timezone):
        if not EARLIEST <= earlier <= latest:
            continue
        # In the hour that repeats when the clocks go back, only a prompt arrival tells which one it was.
        taken = later if later <= mtime + AHEAD_SECONDS else earlier
        return Shot(identity, taken, earlier == later or abs(mtime - taken) < _HOUR / 2, data, file=file)
    age = now.wall - mtime
    if not now.sure:
        arrival = Moment(mtime, False, now.boot, now.uptime - age) if 0 <= age <= now.uptime else None
        return Shot(identity, min(mtime, now.wall), False, data, file=file, moment=arrival)
    if EARLIEST <= mtime <= latest:
        return Shot(identity, mtime, True, data, file=file)
    return Shot(identity, now.wall, False, data, file=file)


def time_in_name(path: str, zone: tzinfo) -> float | None:
    return next((earlier for earlier, _ in _name_times(path, zone) if earlier >= EARLIEST), None)


def claimed_time(path: str, data: bytes, zone: tzinfo) -> float | None:
    """What the camera says, plausible or not."""
    return next((earlier for earlier, _ in _claims(path, data, zone)), None)


def _claims(path: str, data: bytes, zone: tzinfo) -> Iterator[tuple[float, float]]:
    """Each time that the camera gives, as its two possible instants, which differ only in a repeated hour."""
    yield from _name_times(path, zone)
    with suppress(CorruptFrame):
        frame = Frame.parse(data)
        if frame.exif_time:
            yield from _calendar_times(frame.exif_time, zone, frame.exif_offset)


def _name_times(path: str, zone: tzinfo) -> Iterator[tuple[float, float]]:
    name = path.rpartition("/")[2]
    calendar = list(_calendar_times(name, zone))
    # Ten digits may as well be a serial number, so beside a date they count only if the two agree.
    for epoch in map(float, _EPOCH.findall(name)):
        if not calendar or abs(epoch - calendar[0][0]) <= 26 * _HOUR:
            yield epoch, epoch
    yield from calendar
    if not calendar:  # Some cameras put the date in the folders, and only the time in the name.
        yield from _calendar_times(path, zone, reaching=len(path) - len(name) + 1)


def _calendar_times(
    text: str, zone: tzinfo, offset: str | None = None, reaching: int = 0
) -> Iterator[tuple[float, float]]:
    for match in _CALENDAR.finditer(text):
        year, month, day, hour, minute, second = (int(part or 0) for part in match.groups()[:6])
        # Four digits after a date folder are as likely to be a counter as a time.
        if match.end() < reaching or (reaching and not match[6]):
            continue
        try:
            stated = (match[7] or offset or "").strip(" :\0")
            own = datetime.strptime(stated, "%z").tzinfo or UTC if stated else zone
            moment = datetime(year, month, day, hour, minute, second, tzinfo=own)
        except ValueError:
            continue
        yield moment.timestamp(), max(moment.timestamp(), moment.replace(fold=1).timestamp())
