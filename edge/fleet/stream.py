"""Which of a box's readings or events of one camera have arrived, and when to ask for the rest."""

from bisect import bisect_right
from dataclasses import dataclass, field

GRACE_SECONDS = 3.0
"""A state goes ahead of its readings, so a gap must stand still for this long before it counts."""
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 15.0, 6 * 3600.0
_MOST_GAPS, _MOST_ASKED = 200, 20


@dataclass
class Stream:
    """One count of `seq`, and its gaps."""

    highest: int = 0
    gaps: list[list[int]] = field(default_factory=list)
    """Ranges of `seq` that are missing, both ends included, in order."""
    ask_at: float | None = None
    asked: int = 0
    first_at: float | None = None
    last_at: float | None = None
    """When the first reading to be stored was captured, and the latest."""
    first_heard: float | None = None
    last_heard: float | None = None
    """When the first new reading came, and the last."""

    def hear(self, seq: int, now: float, *, arrived: bool) -> None:
        """The box has got as far as `seq`, and that reading has `arrived` or not."""
        first, passed = self._progress()
        if seq > self.highest:
            start = self.gaps.pop()[0] if self.gaps and self.gaps[-1][1] == self.highest else self.highest + 1
            self.gaps.append([start, seq])
            self.highest = seq
        index = bisect_right(self.gaps, seq, key=lambda gap: gap[0]) - 1
        if arrived and index >= 0 and seq <= self.gaps[index][1]:
            low, high = self.gaps[index]
            self.gaps[index : index + 1] = [gap for gap in ([low, seq - 1], [seq + 1, high]) if gap[0] <= gap[1]]
        if len(self.gaps) > _MOST_GAPS:  # Asking for some that have arrived costs only repeats.
            self.gaps[-2:] = [[self.gaps[-2][0], self.gaps[-1][1]]]
        if not self.gaps:
            self.ask_at, self.asked = None, 0
        elif self._progress()[0] != first:
            self.ask_at, self.asked = now + GRACE_SECONDS, 0
        elif self._progress()[1] > passed:
            self.ask_at, self.asked = min(self.ask_at or now, now + GRACE_SECONDS), 0

    def ask(self, now: float) -> list[list[int]]:
        """The ranges to ask for. A box that has lost some readings for good is asked ever more seldom."""
        self.ask_at = now + min(_FIRST_RETRY_SECONDS * 2 ** min(self.asked, 20), _LAST_RETRY_SECONDS)
        self.asked += 1
        rest = self.gaps[_MOST_ASKED:]
        return self.gaps[:_MOST_ASKED] + ([[rest[0][0], rest[-1][1]]] if rest else [])

    def note_capture(self, at: float, now: float) -> None:
        self.first_heard = self.first_heard or now
        self.last_heard = now
        self.first_at = self.first_at or at
        self.last_at = max(self.last_at or at, at)

    def _progress(self) -> tuple[int | None, int]:
        """The first missing `seq`, and how many gaps a later reading has passed."""
        if not self.gaps:
            return None, 0
        return self.gaps[0][0], len(self.gaps) - (self.gaps[-1][1] == self.highest)
