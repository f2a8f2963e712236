"""The payloads that are neither readings nor events. Their annotations make the JSON Schemas."""

from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter

from edge.assess.reports import Presence
from edge.assess.state import State
from edge.reading import OR_NEWER, Amendment, Count, Counted, Event, Label, Name, Number, Prose, Reading, Time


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
    version: Label | None = None
    models: tuple[Label, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Resend:
    """To the box: a range of `seq`, both ends included. Without `box`, it means the present one."""

    first: Annotated[int, Field(alias="from", ge=0, lt=2**63)]
    last: Annotated[int, Field(alias="to", ge=0, lt=2**63)]
    box: Label | None = None
    of: Literal["reading", "event", "amendment"] = "reading"


@dataclass(frozen=True, kw_only=True)
class Ended:
    """Counts that no `state` shows any more: those of an earlier `box`, or of a camera that has left the config."""

    site: Name
    counts: tuple[Counted, ...]


@dataclass(frozen=True, kw_only=True)
class Level:
    """To the box: a gauge's reading in metres, and when it was taken. A bare number stands for one taken now."""

    level: Number
    at: Time | None = None


PAYLOADS: dict[str, Any] = {
    "reading": Reading,
    "event": Event,
    "amendment": Amendment,
    "state": State,
    "health": Health,
    "ended": Ended,
    "status": Annotated[Presence, OR_NEWER],
    "resend": Resend,
    "level": Level | Number,
}


@cache
def _adapter(name: str) -> TypeAdapter[Any]:
    return TypeAdapter(PAYLOADS[name])


def parse(name: str, payload: bytes) -> Any:
    """Raises ValidationError. Unknown keys are skipped, so that a newer box suits an older collector."""
    if name == "status":
        return _adapter(name).validate_python(payload.decode(errors="replace"))
    return _adapter(name).validate_json(payload, strict=True)


def json_schema(name: str) -> dict[str, Any]:
    schema = _adapter(name).json_schema()
    if name in ("reading", "event", "amendment", "state", "health", "ended"):  # A box sends every key, even if null.
        schema["required"] = list(schema["properties"])
        for entry in schema["properties"].values():
            entry.pop("default", None)
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
