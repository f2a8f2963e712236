"""The reading: one flat record, the same in the database, on MQTT and on stdout."""

import json
from dataclasses import dataclass, fields
from datetime import datetime, timezone
from typing import Any, Literal

Status = Literal["ok", "dark", "obscured", "moved", "frozen", "corrupt", "unreachable", "unconfigured", "error"]


@dataclass(frozen=True, kw_only=True)
class Reading:
    id: str
    seq: int = 0
    """`seq` and `box` are given by the store."""
    site: str
    camera: str
    box: str = ""
    captured_at: str
    time_sure: bool
    status: Status
    detail: str | None = None
    coverage: float | None = None
    in_system_px: int | None = None
    out_system_px: int | None = None
    width: int | None = None
    height: int | None = None
    in_system_m2: float | None = None
    barrier_visible: float | None = None
    model: str | None = None
    variant: str | None = None
    geometry: str | None = None
    device: str | None = None
    file: str | None = None
    """An upload's path inside its drop folder, or the path given to `analyze`."""

    def to_json(self) -> str:
        return to_json(vars(self))


FIELDS = tuple(field.name for field in fields(Reading))


def to_json(record: dict[str, Any]) -> str:
    return json.dumps(record, separators=(",", ":"), allow_nan=False)


def spreadsheet_cell(value: object) -> object:
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"  # A spreadsheet would run it as a formula.
    return str(value).lower() if isinstance(value, bool) else value


def format_time(epoch: float) -> str:
    """RFC 3339 in UTC. The width is fixed, so that text order is time order."""
    return datetime.fromtimestamp(epoch, timezone.utc).isoformat(timespec="milliseconds")[:-6] + "Z"


def parse_time(text: str) -> float:
    return datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp()
