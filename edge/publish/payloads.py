"""The payloads that are neither readings nor events. Their annotations make the JSON Schemas."""

from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter

from edge.reading import OR_NEWER, Amount, Count, Event, Kind, Label, Name, Prose, Reading, Share, Status, Time

Presence = Literal["online", "sleeping", "stopped", "offline"]
Verdict = Literal["clear", "filling", "full", "unknown"]
Number = Annotated[float, Field(allow_inf_nan=False)]


@dataclass(frozen=True, kw_only=True)
class State:
    """A camera as of its newest reading. The figures are those of the newest good one."""

    site: Name
    camera: Name
    box: Label | None = None
    seq: Count | None = None
    status: Annotated[Status, OR_NEWER] | None = None
    detail: Prose | None = None
    status_at: Time | None = None
    coverage: Share | None = None
    coverage_at: Time | None = None
    time_sure: bool = True
    in_system_m2: Amount | None = None
    full_at: Share | None = None
    fill: Amount | None = None
    verdict: Annotated[Verdict, OR_NEWER] = "unknown"
    reason: Prose | None = None
    rate_per_hour: Number | None = None
    full_eta: Time | None = None
    full_eta_earliest: Time | None = None
    full_eta_latest: Time | None = None
    alarms: tuple[Annotated[Kind, OR_NEWER], ...] = ()
    next_expected_at: Time | None = None
    timezone: Label = "UTC"


@dataclass(frozen=True, kw_only=True)
class Health:
    """The box itself."""

    site: Name
    box: Label
    backlog: Count | None
    free_disk_mb: Count
    device: Label | None
    time_sure: bool
    warnings: tuple[Prose, ...]


@dataclass(frozen=True, kw_only=True)
class Resend:
    """To the box: a range of `seq`, both ends included. Without `box`, it means the present one."""

    first: Annotated[int, Field(alias="from", ge=0, lt=2**63)]
    last: Annotated[int, Field(alias="to", ge=0, lt=2**63)]
    box: Label | None = None


@dataclass(frozen=True, kw_only=True)
class Level:
    """To the box: a gauge's reading in metres, and when it was taken. A bare number stands for one taken now."""

    level: Number
    at: Time | None = None


PAYLOADS: dict[str, Any] = {
    "reading": Reading,
    "event": Event,
    "state": State,
    "health": Health,
    "status": Annotated[Presence, OR_NEWER],
    "resend": Resend,
    "level": Level | Number,
}


@cache
def _adapter(name: str) -> TypeAdapter[Any]:
    return TypeAdapter(PAYLOADS[name])


def parse(name: str, payload: bytes) -> Any:
    """Raises ValidationError. Unknown keys are passed over, so that a newer box suits an older collector."""
    if name == "status":
        return _adapter(name).validate_python(payload.decode(errors="replace"))
    return _adapter(name).validate_json(payload, strict=True)


def json_schema(name: str) -> dict[str, Any]:
    schema = _adapter(name).json_schema()
    if name in ("reading", "event", "state", "health"):  # A box sends every key, even if null.
        schema["required"] = list(schema["properties"])
        for entry in schema["properties"].values():
            entry.pop("default", None)
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
