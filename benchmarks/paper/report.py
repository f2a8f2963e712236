"""The report: one self-contained page, with the same figures as CSV and JSON."""

import base64
import csv
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import jinja2

from benchmarks.paper.published import published
from benchmarks.paper.tables import Table
from edge.system.spreadsheet import spreadsheet_cell

_FIELDS = ("section", "row", "column", "value", "published", "difference")


def write_report(folder: Path, about: Mapping[str, Any], sections: Mapping[str, Table]) -> Path:
    values = [value for name, table in sections.items() for value in _values(name, table, about["riptseg"])]
    with (folder / "results.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([_FIELDS, *(map(spreadsheet_cell, value.values()) for value in values)])
    notes = {name: {"title": table.title, "notes": table.notes} for name, table in sections.items()}
    document = {**about, "sections": notes, "values": values}
    (folder / "results.json").write_text(json.dumps(document, indent=1, allow_nan=False), encoding="utf-8")

    pages = jinja2.Environment(loader=jinja2.PackageLoader("benchmarks", "paper"), autoescape=True, trim_blocks=True)
    pages.filters["data_url"] = _data_url
    cells = {(value["section"], value["row"], value["column"]): value for value in values}
    path = folder / "report.html"
    path.write_text(pages.get_template("report.html").render(**about, sections=sections, cells=cells), encoding="utf-8")
    return path


def _values(section: str, table: Table, compare: bool) -> Iterator[dict[str, Any]]:
    for row, cells in table.rows.items():
        for column, value in cells.items():
            ours = round(value, 4) if isinstance(value, float) else value
            theirs = published().get((section, row, column)) if compare else None
            difference = round(ours - theirs, 4) if isinstance(ours, float) and theirs is not None else None
            yield dict(zip(_FIELDS, (section, row, column, ours, theirs, difference), strict=True))


def _data_url(picture: bytes) -> str:
    return f"data:image/{'png' if picture[1:4] == b'PNG' else 'jpeg'};base64,{base64.b64encode(picture).decode()}"
