"""Statuses, times and figures in the words that pages and messages use."""

import unicodedata
from datetime import datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from edge.reading import parse_time

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_STATUSES = {
    "ok": "Measured",
    "dark": "Night",
    "obscured": "The lens is covered or dirty",
    "moved": "The camera has moved",
    "frozen": "The camera's picture is frozen",
    "unfamiliar": "The model cannot read this picture",
    "corrupt": "The picture is damaged",
    "unreachable": "The camera does not answer",
    "unconfigured": "The camera is not set up yet",
    "error": "Measuring failed",
}


def status_words(status: str) -> str:
    return _STATUSES.get(status, status)


def zone_named(name: str) -> ZoneInfo:
    """UTC, for a name from a box that this computer does not know."""
    try:
        return ZoneInfo(name)
    except ZoneInfoNotFoundError, ValueError, OSError:
        return ZoneInfo("UTC")


def local(time: str, zone: ZoneInfo) -> str:
    return f"{datetime.fromtimestamp(parse_time(time), zone):%d %b %Y %H:%M}"


def when(time: str, zone: ZoneInfo, now: float) -> str:
    """With its date only if that is not today's."""
    then = datetime.fromtimestamp(parse_time(time), zone)
    return f"at {then:%H:%M}" + (
        f" on {then:%d %b %Y}" if then.date() != datetime.fromtimestamp(now, zone).date() else ""
    )


def percent(share: float | None, digits: int = 1) -> str:
    return "\N{EN DASH}" if share is None else f"{share:.{digits}%}"


def kilograms(kg: float, *, rough: bool = False) -> str:
    """An estimate is `rough`, and has only two figures."""
    number = f"{float(f'{kg:.2g}') if rough else kg:,.1f}".removesuffix(".0")
    return f"{number.replace(',', '\N{NARROW NO-BREAK SPACE}')}\N{NO-BREAK SPACE}kg"


def span(seconds: float) -> str:
    for unit, length, limit in (("s", 1, 90), ("min", 60, 90), ("h", 3600, 48)):
        if seconds < limit * length:
            return f"{max(seconds, 0) / length:.0f}\N{NO-BREAK SPACE}{unit}"
    return f"{seconds / 86400:.0f}\N{NO-BREAK SPACE}days"


def is_match(name: str, search: str) -> bool:
    return all(plain(word) in plain(name) for word in search.split())


def plain(text: str) -> str:
    """Without case, accents, spaces or hyphens."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))
