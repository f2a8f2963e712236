"""What the assessor is given: one camera's readings at one site, and what it concluded last time."""

from collections.abc import Sequence
from dataclasses import dataclass

from edge.assess.alarms import Alarms
from edge.assess.series import Row
from edge.reading import Reading
from edge.system.clock import Timing


@dataclass(frozen=True)
class Received:
    """A reading, and how its time ties to the box's own clocks."""

    reading: Reading
    timing: Timing


@dataclass(frozen=True)
class Memory:
    """What one assessment hands to the next."""

    alarms: Alarms = Alarms()  # noqa: RUF009 (it is frozen)
    full_at: float | None = None
    basis: str | None = None
    """The model and the geometry that the alarms were judged with."""
    judged_id: str | None = None
    judged_at: float = 0.0
    """The last reading that the alarms were judged on, and the time of the last such one whose time was sure."""
    arrivals: tuple[float, ...] = ()
    """When a drop folder's uploads came, over the last few days."""


@dataclass(frozen=True)
class History:
    """A late upload is neither `newest` nor `newest_good`, but it may be `last_upload`."""

    rows: Sequence[Row] = ()
    """Oldest first, up to `newest`. If its time is sure, these are by time. If not, they are in the order stored."""
    newest: Received | None = None
    newest_good: Received | None = None
    last_upload: Received | None = None
    memory: Memory = Memory()
    box: str | None = None
    seq: int = 0
    event_seq: int = 0
    amendment_seq: int = 0
    """How far the box has counted this camera's readings, events and amendments."""
