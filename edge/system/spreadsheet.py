"""CSV that a spreadsheet opens as data."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched, chain

BOM = "\ufeff"
"""Without it at the start of a file, Excel does not read UTF-8."""
_ROWS_AT_ONCE = 500
_FORMULA_SIGNS = frozenset("=+-@")


def spreadsheet_cell(value: object) -> object:
    if isinstance(value, str):
        text = value.replace("\r\n", "\n").replace("\r", "\n") if "\r" in value else value
        return f"'{text}" if text.lstrip()[:1] in _FORMULA_SIGNS else text
    return "true" if value is True else "false" if value is False else value


def csv_chunks(header: Sequence[str], rows: Iterable[Iterable[object]]) -> Iterator[str]:
    for batch in batched(chain([header], rows), _ROWS_AT_ONCE, strict=False):
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(map(spreadsheet_cell, row) for row in batch)
        yield text.getvalue()
