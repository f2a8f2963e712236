"""Live readings that the disk had no room for. They are sent all the same, and stored once there is room."""

from collections import deque
from dataclasses import dataclass, replace

from edge.assess.history import History, Received
from edge.assess.series import Row
from edge.reading import Reading, parse_time
from edge.store.journal import Extras

MAX_HELD = 100_000
_JUDGED = 400
_AFTER_ALL_STORED = 2**62


@dataclass
class Held:
    """One reading that waits for room."""

    reading: Reading
    """With the `box` and `seq` that it will be stored under."""
    extras: Extras
    delivered: bool = False


class HeldReadings:
    """Oldest first. One thread adds and removes, and others only look. An upload needs no holding: its file stays."""

    def __init__(self) -> None:
        self.all: deque[Held] = deque(maxlen=MAX_HELD)

    def of_camera(self, camera: str) -> list[Held]:
        return [held for held in self.all.copy() if held.reading.camera == camera]

    def cameras(self) -> set[str]:
        return {held.reading.camera for held in self.all.copy() if not held.delivered}

    def added_to(self, history: History, camera: str) -> History:
        """So that the verdict does not rest on what was stored before the disk filled."""
        unstored = [held for held in self.of_camera(camera) if held.reading.seq > history.seq]
        if not unstored:
            return history
        received = [Received(held.reading, held.extras.timing) for held in unstored[-_JUDGED:]]
        newest = received[-1].reading
        rows = [*history.rows, *map(_as_row, received)][-_JUDGED:]
        return replace(
            history,
            rows=[row for row in rows if Row(*row).time_sure] if newest.time_sure else rows,
            newest=received[-1],
            newest_good=next((one for one in reversed(received) if one.reading.status == "ok"), history.newest_good),
            seq=newest.seq,
        )


def _as_row(received: Received) -> Row:
    reading = received.reading
    basis = f"{reading.model}{reading.geometry}"
    figures = reading.coverage, reading.in_system_px, reading.out_system_px, reading.barrier_visible
    at, order = parse_time(reading.captured_at), _AFTER_ALL_STORED + reading.seq
    return Row(at, reading.id, order, received.timing.arrived_at, reading.time_sure, reading.status, basis, *figures)
