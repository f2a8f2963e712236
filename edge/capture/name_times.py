"""Every time that a file's path can be read as. Choosing among them is left to `timestamps`."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from typing import NamedTuple

from edge.words import MONTHS


class Span(NamedTuple):
    """One way to read a name: as an instant, or as no more than a day. Both ends are epochs."""

    start: float
    end: float
    zone_stated: bool = False
    """Whether it holds whatever the camera's `timezone` is."""

    @property
    def is_instant(self) -> bool:
        return self.start == self.end

    def distance(self, epoch: float) -> float:
        return max(self.start - epoch, epoch - self.end, 0)


ANY_TIME = Span(-math.inf, math.inf)
"""The reading in which the digits are no time at all."""
WIDEST_ZONE_GAP = 26 * 3600


class _Date(NamedTuple):
    """Digits that read as a date, in one way or several."""

    days: list[date]
    start: int
    end: int
    may_be_serial: bool


class _TimeOfDay(NamedTuple):
    """Digits that read as a time of day. With no zone, it is the camera's."""

    clock: time
    may_be_counter: bool


# Every pattern is for text in lower case.
_MONTH = rf"(?<![a-z])((?:{'|'.join(MONTHS)})[a-z]{{0,6}})"
_YEAR = r"(197\d|20\d\d)"
_SEP = r"[-_.:/ ]"
_JOINED_TIME = r"(?=(?:\d\d|\d{4}|\d{6,9}|\d{12})?(?!\d))"
_TIME_FOLLOWS = rf"(?=[-_t@ /]{{1,3}}(?:\d{{6}}|\d\d?{_SEP}\d\d{_SEP}\d\d))"
# Each pattern has the orders in which its three groups can stand.
_FULL_DATES = [
    (rf"(?<!\d){_YEAR}{_SEP}?(\d\d){_SEP}?(\d\d){_JOINED_TIME}", ["ymd"]),
    (rf"(?<!\d){_YEAR}{_SEP}(\d\d?){_SEP}(\d\d?)(?!\d)", ["ymd"]),
    (rf"(?<!\d){_YEAR}{_SEP}?{_MONTH}{_SEP}?(\d\d?)(?!\d)", ["ymd"]),
    (rf"(?<!\d)(\d\d?){_SEP}?{_MONTH}{_SEP}?{_YEAR}(?!\d)", ["dmy"]),
    (rf"{_MONTH}{_SEP}?(\d\d?),?{_SEP}{_YEAR}(?!\d)", ["mdy"]),
    (rf"(?<!\d)(\d\d?){_SEP}(\d\d?){_SEP}{_YEAR}(?!\d)", ["dmy", "mdy"]),
    (rf"(?<!\d)(\d\d)(\d\d){_YEAR}{_JOINED_TIME}", ["dmy", "mdy"]),
]
_AXIS_DATES = [(r"(?<!\d)(\d\d)-(\d\d)-(\d\d)(?=_\d\d-\d\d-\d\d-\d\d(?![\d-]))", ["ymd"])]
_ANY_ORDER = ["ymd", "dmy", "mdy"]
_SHORT_DATES = [
    (rf"(?<!\d)(\d\d){_SEP}?{_MONTH}{_SEP}?(\d\d)(?!\d)", ["ymd", "dmy"]),
    (rf"(?<!\d)(\d\d?){_SEP}(\d\d?){_SEP}(\d\d?){_TIME_FOLLOWS}", _ANY_ORDER),
    (rf"(?<!\d)(\d\d)(\d\d)(\d\d)(?:{_TIME_FOLLOWS}|(?=\d{{6}}(?:\d{{2,3}})?(?!\d)))", _ANY_ORDER),
    (r"(?<![\d.-])(\d\d)[-_.](\d\d)[-_.](\d\d)(?=/)", _ANY_ORDER),
]

# 10-20-30, 9.05 pm, 10h20m30s, 1020 or 102030, with or without a fraction of a second.
_CLOCK = re.compile(
    r"(?<!\d)(?:(?P<hour>\d\d?)(?P<sep>[-_.:h ])(?P<minute>\d\d)(?:(?:(?P=sep)|m)(?P<second>\d\d)s?)?"
    r"|(?P<joined>\d{6}|\d{4})(?:(?<=\d{6})(?:\d{2,3}|\d{6}))?)(?!\d)(?:[.,]\d{1,6}(?![\d.]\d))?"
    r"(?:[-_\s]?(?P<half>[ap])\.?m(?![a-z\d]))?"
)
# Z, UTC, GMT-7, +07 or -07:00.
_ZONE = re.compile(
    r"(?P<utc>z(?![a-z])|[-_ ]?(?:utc|gmt))?"
    r"(?: ?(?P<sign>[+-])(?P<hours>\d\d?)(?P<sep>[-_:]?)(?P<minutes>\d\d)?(?!\d))?"
)
_AFTER_DATE = re.compile(r"(?: at |[-_t@,. ]{0,3})")
_EPOCH = re.compile(r"(?<![\da-z])([12]\d{9})(?:\d{3}|\d{6}|\d{9}|\.\d+)?(?![\da-z])")
_SERIAL = re.compile(r"(?<![a-z])(?:s[-_]?n|serial|id|mac|imei|device)[-_#=: ]?(?:\d{10}|\d{4,7})(?!\d)")
_ADDRESS = re.compile(r"(?<![\d.])(?:10|172|192)(?:\.\d{1,3}){3}(?![\d.]\d)")
# A long number on its own, one with leading zeros, or any that ends the name.
_COUNTER = re.compile(r"(?<![\da-z])\d{3,}|(?<!\d)0\d\d|[-_ (]\d+\)?$")
_HALVES = {**dict.fromkeys(["am", "上午", "午前", "오전"], "am"), **dict.fromkeys(["pm", "下午", "午後", "오후"], "pm")}
_HALF_FIRST = re.compile(rf"(?<![a-z])({'|'.join(_HALVES)})[-_ ]?(\d\d?[-_.:]\d\d[-_.:]\d\d|\d{{6}})(?!\d)")
_MOST_ZONE_HOURS = 14
_ZONE_MINUTES = (0, 30, 45)


def read_name(path: str, zone: tzinfo) -> list[Span]:
    """Each reading of a relative path. Folders count only where the file's name gives a time of day."""
    folders, name = _tidy(path)
    spans = _calendar_spans(name, zone)
    epochs = [Span(float(digits), float(digits), zone_stated=True) for digits in _EPOCH.findall(name)]
    # Ten digits may as well be a serial number, so beside a date they count only if the two agree.
    agreeing = [epoch for epoch in epochs if any(span.distance(epoch.start) <= WIDEST_ZONE_GAP for span in spans)]
    if agreeing:
        return agreeing
    rest = _EPOCH.sub("#", name)
    # A serial number is the same in every name, so it needs a counter beside it.
    if epochs and _COUNTER.search(rest):
        epochs.append(ANY_TIME)
    if spans:
        if epochs and not _dates(rest):  # 1801202712 is an epoch, and it is 18-01-2027 with two more digits.
            spans = [*epochs, *spans]
        return _settled_by_folders(spans, folder_days(path, zone))
    if epochs:
        return epochs
    found = _folder_date(folders)
    times = _times_below(folders[found.end :], name) if found else []
    return _spans(found, times, zone) if found and times else []


def folder_days(path: str, zone: tzinfo) -> list[Span]:
    """Each reading of the innermost date among the folders."""
    found = _folder_date(_tidy(path)[0])
    return [whole_day(day, zone) for day in found.days] if found else []


def times_of_day(path: str) -> list[time]:
    """What is plainly a time of day in the file's name, such as 10-20-30, with or without a date."""
    matches = (match for match in _whole_clocks(_tidy(path)[1]) if not match["joined"])
    return [found.clock for match in matches for found in _times_of(match)]


def instants(moment: datetime, zone: tzinfo) -> list[Span]:
    """One, or two in the hour that repeats when the clocks go back. A naive time is taken to be in `zone`."""
    local = moment if moment.tzinfo else moment.replace(tzinfo=zone)
    first = local.timestamp()
    second = max(first, local.replace(fold=1).timestamp())
    return [Span(epoch, epoch, moment.tzinfo is not None) for epoch in sorted({first, second})]


def whole_day(day: date, zone: tzinfo) -> Span:
    return Span(datetime.combine(day, time.min, zone).timestamp(), datetime.combine(day, time.max, zone).timestamp())


def _tidy(path: str) -> tuple[str, str]:
    """The folders and the file's name, in lower case, with no suffix and no numbers that are plainly no time."""
    stem = re.sub(r"\.[a-z]\w{1,3}$", "", path.lower())
    stem = _HALF_FIRST.sub(lambda match: f"{match[2]} {_HALVES[match[1]]} ", stem)
    folders, slash, name = _ADDRESS.sub("#", _SERIAL.sub("#", stem)).rpartition("/")
    return folders + slash, name


def _blank(text: str, dates: list[_Date]) -> str:
    for found in dates:
        text = text[: found.start] + "#" * (found.end - found.start) + text[found.end :]
    return text


def _dates(text: str) -> list[_Date]:
    """From left to right, and they may overlap. Beside a four-digit year, no two digits are taken for one."""
    for patterns in (_FULL_DATES, _AXIS_DATES, _SHORT_DATES):
        dates = {}
        for pattern, orders in patterns:
            # Looking ahead finds a date that starts inside another match, too.
            for match in re.finditer(f"(?={pattern}())", text):
                start = match.start()
                end = match.end(4)
                days = sorted({day for order in orders for day in _day(match, order)})
                if days and len(set(re.findall(r"[-_.: ]", text[start:end].replace(", ", " ")))) <= 1:
                    in_long_number = patterns is _SHORT_DATES and text[end : end + 1].isdigit()
                    dates[start, end] = _Date(days, start, end, may_be_serial=in_long_number)
        if dates:
            return [dates[place] for place in sorted(dates)]
    return []


def _folder_date(folders: str) -> _Date | None:
    """The innermost. In 21-12-2026/10/20/ the year ends a date, so it starts no second one."""
    innermost = None
    for found in _dates(folders):
        if innermost is None or found.start >= innermost.end:
            innermost = found
    return innermost


def _day(match: re.Match[str], order: str) -> Iterator[date]:
    year, month, day = (match[order.index(letter) + 1] for letter in "ymd")
    number = int(month) if month.isdigit() else MONTHS.index(month[:3]) + 1
    if len(year) > 1:
        with suppress(ValueError):
            yield date(int(year) + 2000 * (len(year) == 2), number, int(day))


def _spans(found: _Date, times: list[_TimeOfDay], zone: tzinfo) -> list[Span]:
    moments = [datetime.combine(day, own.clock) for day in found.days for own in times]
    spans = [span for moment in moments for span in instants(moment, zone)]
    if found.may_be_serial:
        return [*spans, ANY_TIME] if spans else []
    if all(own.may_be_counter for own in times):
        spans += [whole_day(day, zone) for day in found.days]
    return spans


def _settled_by_folders(spans: list[Span], days: list[Span]) -> list[Span]:
    """A folder's date picks among a name's readings, but overrules none: it may be the day of a download."""
    return [span for span in spans if any(day.distance(span.start) == 0 for day in days)] or spans


def _calendar_spans(name: str, zone: tzinfo) -> list[Span]:
    """Dates that a plain time follows. Failing those, every date, with any time that stands in the name."""
    dates = _dates(name)
    stamped: list[tuple[_Date, list[_TimeOfDay]]] = []
    for found in reversed(dates):
        # What reads as this date's time may be the start of a later stamp.
        times = _times_after(_blank(name, [later for later, _ in stamped if later.start >= found.end]), found)
        if not all(own.may_be_counter for own in times):
            stamped.append((found, times))
    if not stamped:
        apart = [
            # Six digits that stand apart from their date are as likely to be the camera's number.
            own._replace(may_be_counter=bool(match["joined"]))
            for match in _whole_clocks(_blank(name, dates))
            for own in _times_of(match)
        ]
        stamped = [(found, apart or _times_after(name, found)) for found in dates]
    return [span for found, times in stamped for span in _spans(found, times, zone)]


def _times_after(name: str, found: _Date) -> list[_TimeOfDay]:
    gap = _AFTER_DATE.match(name, found.end)
    assert gap
    match = _CLOCK.match(_blank(name, [found]), gap.end())
    return _times_of(match, iso=gap[0] == "t") if match else []


def _times_below(folders: str, name: str) -> list[_TimeOfDay]:
    """The time in what follows a date folder. Dahua and others give the hour, and the minute, folders too."""
    numbers = [folder for folder in folders.split("/") if re.fullmatch(r"\d\d", folder)]
    times = [own for match in _whole_clocks(name) for own in _times_of(match)]
    for levels in (2, 1, 0):
        if not times and len(numbers) >= levels:
            rest = re.sub(r"^(\d\d)[-_.:]?(?=\d\d(?!\d))", r"\1:", name) if levels else name
            if match := _CLOCK.match(":".join([*numbers[len(numbers) - levels :], rest])):
                # Only a folder for each of hour and minute, or a separator in the name, rules out a counter.
                bare = levels == 1 and not re.match(r"\d\d[-.:]\d\d", name)
                times = [own._replace(may_be_counter=own.may_be_counter or bare) for own in _times_of(match)]
    return times


def _whole_clocks(text: str) -> Iterator[re.Match[str]]:
    """Each time of day with seconds. After a letter, plain digits are a model's or a picture's number."""
    position = 0
    while match := _CLOCK.search(text, position):
        after_letter = text[max(0, match.start() - 1) : match.start()].isalpha()
        whole = match["second"] or match["half"] or (len(match["joined"] or "") == 6 and not after_letter)
        if whole:
            yield match
        position = match.end() if whole else match.start() + 1


def _times_of(match: re.Match[str], *, iso: bool = False) -> list[_TimeOfDay]:
    """One for each zone that the time may be in. `iso` says that a T joins it to its date."""
    joined = match["joined"]
    parts = (joined[:2], joined[2:4], joined[4:]) if joined else match.group("hour", "minute", "second")
    hour, minute, second = (int(part or 0) for part in parts)
    if match["half"] and hour <= 12:
        hour = hour % 12 + 12 * (match["half"] == "p")
    if hour > 23 or minute > 59 or second > 59:
        return []
    zones = _zones(match.string[match.end() :], iso=iso, colons=match["sep"] == ":")
    if iso or match["half"] or None not in zones:
        may_be_counter = False
    elif joined:  # 000007 is a counter more often than it is seven seconds past midnight.
        may_be_counter = len(joined) == 4 or (hour == 0 and second != 0)
    else:
        may_be_counter = match["sep"] in "_ " and not match["second"]
    return [_TimeOfDay(time(hour, minute, second, tzinfo=zone), may_be_counter) for zone in zones]


def _zones(text: str, *, iso: bool, colons: bool) -> list[tzinfo | None]:
    """What the text after a time may say of its zone. None is the camera's own."""
    match = _ZONE.match(text)
    assert match
    unstated = UTC if match["utc"] else None
    hours = int(match["hours"] or 0)
    minutes = int(match["minutes"] or 0)
    if not match["sign"] or hours > _MOST_ZONE_HOURS or minutes not in _ZONE_MINUTES:
        return [unstated]
    offset = timezone(timedelta(hours=hours, minutes=minutes) * (-1 if match["sign"] == "-" else 1))
    set_apart = text.startswith(" ") and match["minutes"]
    in_iso_form = match["sep"] == ":" or (iso and (colons or match["minutes"]))
    if match["utc"] or match["sign"] == "+" or set_apart or in_iso_form:
        return [offset]
    # After a dash, cameras also write a counter, a channel or hundredths of a second.
    may_be_offset = len(match["hours"]) == 2 and (match["minutes"] or iso or colons)
    return [unstated, offset] if may_be_offset else [unstated]
