"""Weights and times as people write them. A column is read as a whole, since one row may settle what another means."""

import re
from collections.abc import Iterable
from datetime import datetime, time
from typing import Literal
from zoneinfo import ZoneInfo

from edge.words import MONTHS

type DateOrder = Literal["day first", "month first"]

MOST_KG = 10_000_000
_KG = re.compile(r"(\d[\d.,]*|[.,]\d+)(?:kgs?)?", re.IGNORECASE)
_SCIENTIFIC = re.compile(r"\d([.,]\d+)?E[+-]\d\d", re.IGNORECASE)
_SPACES = re.compile(r"[\s'\N{RIGHT SINGLE QUOTATION MARK}]")
_DATE = re.compile(r"(\d{1,4})([./-])(\d{1,2})\2(\d{1,4})(?:[\sT,]+(.+))?", re.IGNORECASE)
_NAMED_DATE = re.compile(rf"(\d{{1,2}})[ -]({'|'.join(MONTHS)})[a-z]*[ -](\d{{4}}|\d\d)\b", re.IGNORECASE)
_TIME = re.compile(
    r"(\d{1,2})[:.h](\d\d)(?:[:.](\d\d)(?:[.,]\d+)?)?\s*([ap])?(?:\.?m\.?)?\s*(Z|UTC|[+-]\d\d(?::?\d\d)?)?",
    re.IGNORECASE,
)
_NOON = time(12)
"""For a date with no time, which then stays on its day in any nearby zone."""


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The one that these weights show, if they show just one."""
    marks = set()
    for text in filter(None, map(_digits, cells)):
        fitting = [mark for mark in ".," if _read(text, mark) is not None]
        marks |= set(fitting) if len(fitting) == 1 else set()
    return marks.pop() if len(marks) == 1 else None


def parse_kg(cell: str, mark: str | None = None) -> float:
    """`mark` settles a number such as 1,250. Raises ValueError, in plain words."""
    if _SCIENTIFIC.fullmatch(cell) and (kg := float(cell.replace(",", "."))) <= MOST_KG:
        return kg
    text = _digits(cell)
    values = {own: value for own in ".," if text and (value := _read(text, own)) is not None}
    if not values or min(values.values()) > MOST_KG:
        raise ValueError(f'"{cell[:30]}" is not a weight; write kilograms, such as 850 or 12.5')
    if mark in values:
        return values[mark]
    if len(set(values.values())) > 1:
        low, high = sorted(values.values())
        raise ValueError(f'"{cell[:30]}" may be {low:g} kg or {high:g} kg; write the one that you mean')
    return min(values.values())


def date_order(cells: Iterable[str]) -> DateOrder | None:
    """The one that these dates show, if they show just one."""
    orders: set[DateOrder] = set()
    for match in (_DATE.fullmatch(cell.strip()) for cell in cells):
        if match and len(match[1]) <= 2 and (int(match[1]) > 12 or int(match[3]) > 12 or match[2] == "."):
            orders.add("month first" if int(match[3]) > 12 else "day first")
    return orders.pop() if len(orders) == 1 else None


def parse_moment(cell: str, zone: ZoneInfo, order: DateOrder | None = None) -> float:
    """In `zone`, unless it states its own. Raises ValueError, in plain words."""
    unreadable = ValueError(f'"{cell[:40]}" is not a date and time; write it as 2027-01-31 14:30')
    if not (match := _DATE.fullmatch(_NAMED_DATE.sub(_in_figures, cell.strip()))):
        raise unreadable
    first, second, last = int(match[1]), int(match[3]), int(match[4])
    if len(match[1]) == 4:
        year, month, day = first, second, last
    elif first != second and not (order := order or date_order([cell])):
        raise ValueError(f'in "{cell[:40]}", the day may come first or the month; write the dates as 2027-01-31')
    else:
        year, (month, day) = last + 2000 * (last < 100), (first, second) if order == "month first" else (second, first)
    try:
        clock = _clock(match[5]) if match[5] else _NOON
        return datetime.combine(datetime(year, month, day, tzinfo=zone), clock, clock.tzinfo or zone).timestamp()
    except ValueError, OverflowError:
        raise unreadable from None


def _in_figures(date: re.Match[str]) -> str:
    day, month, year = date.groups()
    return f"{year if len(year) == 4 else f'20{year}'}-{MONTHS.index(month.lower()) + 1}-{day}"


def _clock(text: str) -> time:
    if not (match := _TIME.fullmatch(text.strip())):
        raise ValueError
    hour, half, offset = int(match[1]), (match[4] or "").lower(), (match[5] or "").upper().replace("UTC", "Z")
    hour = hour % 12 + 12 * (half == "p") if half and hour <= 12 else hour
    return time.fromisoformat(f"{hour:02}:{match[2]}:{match[3] or '00'}{offset}")


def _digits(cell: str) -> str | None:
    match = _KG.fullmatch(_SPACES.sub("", cell))
    return match[1] if match else None


def _read(text: str, mark: str) -> float | None:
    """With this decimal mark, and the other between thousands."""
    other = "," if mark == "." else "."
    if not re.fullmatch(rf"(\d*|[1-9]\d{{0,2}}(\{other}\d{{3}})+)(\{mark}\d+)?", text):
        return None
    return float(text.replace(other, "").replace(mark, "."))
