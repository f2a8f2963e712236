"""The rows of a weighbridge's or a crew's spreadsheet, saved as CSV."""

import csv
import io
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from edge.errors import UserError
from edge.words import plain

MOST_BYTES = 20_000_000
_HEADER_WITHIN = 50
_HEADINGS = {
    "date": ("date", "day"),
    "time": ("time", "datetime", "timestamp", "dateandtime"),
    "kg": ("kg", "kgs", "kilograms", "weightkg", "netkg", "netweightkg"),
    "site": ("site",),
    "camera": ("camera",),
    "note": ("note", "notes", "comment", "comments"),
}


class Row(NamedTuple):
    """Its cells, as text."""

    number: int
    """As a spreadsheet shows it."""
    time: str
    kg: str
    site: str
    camera: str
    note: str


class Sheet(NamedTuple):
    rows: list[Row]
    separator: str


def read_sheet(path: Path) -> Sheet:
    if path.stat().st_size > MOST_BYTES:
        raise UserError(f"{path} is over the limit of {MOST_BYTES // 10**6} MB")
    try:
        text = path.read_bytes().decode("utf-8-sig")
        for separator in ";,\t":
            lines = enumerate(csv.reader(io.StringIO(text, newline=""), delimiter=separator), 1)
            for number, cells in islice(lines, _HEADER_WITHIN):
                if columns := _columns(number, cells):
                    return Sheet(list(_rows(lines, columns, len(cells))), separator)
    except UnicodeError:
        raise UserError(f'{path} is not UTF-8 text; in the spreadsheet, save it as "CSV UTF-8"') from None
    except (csv.Error, UserError) as error:
        raise UserError(f"{path}: {error}") from None
    raise UserError(f"{path} has no row of headings with both time and kg")


def _columns(number: int, cells: list[str]) -> dict[str, int] | None:
    """None unless this is the row of headings."""
    found = {name: [n for n, cell in enumerate(cells) if plain(cell) in words] for name, words in _HEADINGS.items()}
    if not (found["kg"] and (found["time"] or found["date"])):
        return None
    if twice := next((name for name, places in found.items() if places[1:]), None):
        raise UserError(f"row {number} has two columns for {twice}; rename the one that does not count")
    return {name: places[0] for name, places in found.items() if places}


def _rows(lines: Iterator[tuple[int, list[str]]], columns: dict[str, int], width: int) -> Iterator[Row]:
    for number, cells in lines:
        if any(cell.strip() for cell in cells[width:]):
            raise UserError(f"row {number} has more cells than there are headings; is a comma in it not in quotes?")
        own = {name: cells[n].strip() if n < len(cells) else "" for name, n in columns.items()}
        time = f"{own.get('date', '')} {own.get('time', '')}".strip()
        is_sum = any(plain(cell) in ("total", "sum") for cell in cells) and not any(map(str.isdigit, time))
        if (time or own["kg"]) and not is_sum:
            yield Row(number, time, own["kg"], own.get("site", ""), own.get("camera", ""), own.get("note", ""))
