"""`interceptor extractions import`: from a spreadsheet's rows to the entries that are new."""

import re
import uuid
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from zoneinfo import ZoneInfo

from edge.capture.timestamps import EARLIEST
from edge.config.units import DAY
from edge.crew.cells import date_order, decimal_mark, parse_kg, parse_moment
from edge.crew.sheet import Row, Sheet
from edge.errors import UserError
from edge.reading import MOST_NOTE, NAME, Extraction, format_time
from edge.store import extractions
from edge.store.summaries import Records
from edge.words import plain

type Cameras = Mapping[tuple[str, str], ZoneInfo]
"""Each known site and camera, with its time zone."""

_NAMESPACE = uuid.UUID("5d0c2a43-7b1e-4f0a-8f4e-3f6f3f1d9c77")
_PROBLEMS_SHOWN = 10


def new_entries(sheet: Sheet, cameras: Cameras, records: Callable[[str, str], Records], now: float) -> list[Extraction]:
    """Raises UserError, naming each row that is wrong or ambiguous. None of the sheet is then to be stored."""
    mark = decimal_mark(row.kg for row in sheet.rows) or (
        "." if sheet.separator == "," and not any("," in row.kg for row in sheet.rows) else None
    )
    order = date_order(row.time for row in sheet.rows)
    problems: dict[int, str] = {}
    by_camera: dict[tuple[str, str], dict[int, Extraction]] = defaultdict(dict)
    places: dict[tuple[str, str], tuple[str, str]] = {}
    for row in sheet.rows:
        try:
            if (row.site, row.camera) not in places:
                places[row.site, row.camera] = _camera_of(row, cameras)
            place = places[row.site, row.camera]
            at = parse_moment(row.time, cameras.get(place, ZoneInfo("UTC")), order)
            if not EARLIEST <= at <= now + DAY:
                raise ValueError(f'"{row.time[:40]}" is in the future, or before 2010')
            by_camera[place][row.number] = _entry(place, at, parse_kg(row.kg, mark), row.note)
        except ValueError as error:
            problems[row.number] = str(error)
    fresh: dict[str, Extraction] = {}
    for place, entries in by_camera.items():
        stored = extractions.between(records(*place), with_deleted=True)
        fresh |= {entry.id: entry for entry in _not_stored(entries, stored, problems)}
    if problems:
        lines = [f"row {number}: {problems[number]}" for number in sorted(problems)[:_PROBLEMS_SHOWN]]
        more = [f"and {len(problems) - len(lines)} more rows"] if len(problems) > len(lines) else []
        raise UserError("\n  ".join(["nothing was stored.", *lines, *more]))
    return list(fresh.values())


def _camera_of(row: Row, cameras: Cameras) -> tuple[str, str]:
    """A cell may be left empty where only one camera fits."""
    if (row.site, row.camera) in cameras or (
        not cameras and all(re.fullmatch(NAME, own) for own in (row.site, row.camera))
    ):
        return row.site, row.camera
    fitting = [
        own for own in cameras if plain(row.site) in ("", plain(own[0])) and plain(row.camera) in ("", plain(own[1]))
    ]
    if len(fitting) == 1:
        return fitting[0]
    names = ", ".join("/".join(own) for own in sorted(fitting or cameras)[:8]) or "none yet"
    raise ValueError(
        f"{'several cameras fit' if fitting else 'no camera fits'}; give its site and camera. There are: {names}"
    )


def _entry(place: tuple[str, str], at: float, kg: float, note: str) -> Extraction:
    """Its `id` comes from the row, and its version is the earliest, so a row that comes again undoes no correction."""
    if len(note) > MOST_NOTE or "\0" in note:
        raise ValueError(f"the note is not text of at most {MOST_NOTE} characters")
    entry_id = str(uuid.uuid5(_NAMESPACE, repr((*place, at, kg, note))))
    return Extraction(
        id=entry_id, site=place[0], camera=place[1], at=format_time(at), kg=kg, note=note, changed_at=format_time(0)
    )


def _not_stored(
    entries: Mapping[int, Extraction], stored: Sequence[Extraction], problems: dict[int, str]
) -> list[Extraction]:
    """A new weight for a time that has another may be a second load, or a correction. That is a problem."""
    stored_ids, in_sheet = {own.id for own in stored}, {own.id for own in entries.values()}
    others = defaultdict(list)
    for own in stored:
        if own.id not in in_sheet and not own.deleted and own.kg is not None:
            others[own.at].append(own.kg)
    fresh = []
    for number, entry in entries.items():
        if entry.id in stored_ids or entry.kg in others[entry.at]:
            continue
        if others[entry.at]:
            problems[number] = (
                f"{others[entry.at][0]:g} kg is already stored for that time. "
                "Correct it on the camera's page or, for a second load, give another time"
            )
        fresh.append(entry)
    return fresh
