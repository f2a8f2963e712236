"""The reading, the event and the extraction: flat records, the same in the database, on MQTT and on stdout."""

import json
import re
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, ValidatorFunctionWrapHandler, WrapValidator

Status = Literal[
    "ok", "dark", "obscured", "moved", "frozen", "unfamiliar", "corrupt", "unreachable", "unconfigured", "error"
]
Kind = Literal["full", "full_soon", "surge", "possible_breach", "emptied", "blind_camera"]

_FIRST_TIME, _LAST_TIME = datetime(1969, 1, 1, tzinfo=UTC), datetime(9000, 1, 1, tzinfo=UTC)

NAME = r"[A-Za-z0-9_-]{1,64}"
MOST_NOTE = 1000
IMPORTED = "import"
"""The `box` of a reading that came from an archive."""


def format_time(epoch: float) -> str:
    """RFC 3339 in UTC. The width is fixed, so that text order is time order."""
    return datetime.fromtimestamp(epoch, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def parse_time(text: str) -> float:
    moment = datetime.fromisoformat(text)
    if moment.tzinfo is None or not _FIRST_TIME <= moment <= _LAST_TIME:
        raise ValueError("write an RFC 3339 time, such as 2027-01-31T06:00:00Z")
    return moment.timestamp()


def _tidy_time(text: str) -> str:
    return format_time(parse_time(text))


def _known_or_newer(word: object, known: ValidatorFunctionWrapHandler) -> object:
    return word if isinstance(word, str) and re.fullmatch(r"[a-z][a-z0-9_]{0,63}", word) else known(word)


OR_NEWER = WrapValidator(_known_or_newer)
"""For a list of words that a later release may add to. Its boxes must not be refused by this release's collector."""

# These limits are checked where a message comes in, and make the JSON Schemas. No database stores a NUL.
Name = Annotated[str, Field(pattern=f"^{NAME}$")]
Label = Annotated[str, Field(pattern=r"^[^\x00]+$", max_length=200)]
Prose = Annotated[str, Field(pattern=r"^[^\x00]*$", max_length=20_000)]
Count = Annotated[int, Field(ge=0, le=2**53)]
Share = Annotated[float, Field(ge=0, le=1)]
Number = Annotated[float, Field(allow_inf_nan=False)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Time = Annotated[str, Field(json_schema_extra={"format": "date-time"}), AfterValidator(_tidy_time)]


@dataclass(frozen=True, kw_only=True)
class Reading:
    """One attempt to measure a camera. Unless its status is `ok`, each measurement is null and `detail` says why."""

    id: Label
    seq: Count = 0
    """`seq` and `box` are given by the store."""
    site: Name
    camera: Name
    box: Label = ""
    captured_at: Time
    time_sure: bool
    status: Annotated[Status, OR_NEWER]
    detail: Prose | None = None
    coverage: Share | None = None
    in_system_px: Count | None = None
    out_system_px: Count | None = None
    width: Count | None = None
    height: Count | None = None
    in_system_m2: Amount | None = None
    barrier_visible: Share | None = None
    model: Label | None = None
    variant: Label | None = None
    geometry: Label | None = None
    device: Label | None = None
    file: Prose | None = None
    """An upload's path inside its drop folder, or the path given to `analyze`."""
    unrecognised: Share | None = None
    """The share of the catchment that was not recognised. An `unfamiliar` reading may have it too."""
    remeasured_at: Time | None = None
    """When its figures were last replaced. Of two versions of one `id`, the later counts."""

    def to_json(self) -> str:
        return to_json(vars(self))


@dataclass(frozen=True, kw_only=True)
class Event:
    """An alarm that was raised or cleared."""

    id: Label
    site: Name
    camera: Name
    kind: Annotated[Kind, OR_NEWER]
    raised: bool
    at: Time
    reading_id: Label | None
    """The newest reading at the time. Null for a drop folder that has never had an upload."""
    box: Label | None = None
    seq: Count | None = None
    """Counted as for readings, but apart from them. Null for events that the first release stored."""


@dataclass(frozen=True, kw_only=True)
class Extraction:
    """What a crew took out of a barrier, or its word that it took nothing."""

    id: Label
    site: Name
    camera: Name
    at: Time
    kg: Amount | None = None
    """Null if it was not weighed."""
    note: Prose = ""
    event_id: Label | None = None
    """The `emptied` event that it answers."""
    emptied: bool = True
    """False if the mat went with no crew, so that the trash may have escaped."""
    deleted: bool = False
    changed_at: Time
    """Of two versions of one `id`, the later counts."""


@dataclass(frozen=True, kw_only=True)
class Amendment:
    """An addition to a camera's past, or a correction of it. It is never news."""

    site: Name
    camera: Name
    box: Label
    seq: Count
    """Counts amendments, apart from readings and events."""
    reading: Reading | None = None
    """One that was imported, or that has new figures."""
    extraction: Extraction | None = None


@dataclass(frozen=True)
class Counted:
    """How far one `box` counted a camera's readings and events."""

    camera: Name
    box: Label
    seq: Count
    event_seq: Count


FIELDS = tuple(field.name for field in fields(Reading))
FIGURES = (
    "status", "detail", "coverage", "in_system_px", "out_system_px", "width", "height", "in_system_m2",
    "barrier_visible", "unrecognised", "model", "variant", "geometry", "device",
)  # fmt: skip
"""The fields that come of measuring, which `remeasure` replaces."""
EXTRACTION_FIELDS = tuple(field.name for field in fields(Extraction))
EVENT_FIELDS = tuple(field.name for field in fields(Event))


def to_json(record: dict[str, Any]) -> str:
    return _ENCODER.encode(record)


_ENCODER = json.JSONEncoder(separators=(",", ":"), allow_nan=False)
