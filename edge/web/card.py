"""One camera as an operator sees it: a verdict in words, and its place in the queue."""

import math
from dataclasses import dataclass
from functools import cached_property
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from edge.config.units import DAY
from edge.publish.payloads import Presence, State, Verdict
from edge.reading import parse_time

_LEAST_GRACE, _MOST_GRACE = 300, 3600


@dataclass(frozen=True)
class Card:
    state: State
    now: float
    presence: Presence | None = None
    warnings: tuple[str, ...] = ()
    conflicting_boxes: tuple[str, ...] = ()
    """Boxes that claim this site at the same time."""
    heard_at: float | None = None
    """When a collector got the state."""

    @cached_property
    def overdue(self) -> bool:
        """A sleeping box is overdue only once it has missed a wake-up."""
        state = self.state
        if self.presence in ("offline", "stopped"):
            return True
        if not state.next_expected_at or not state.status_at:
            return False
        due = parse_time(state.next_expected_at)
        interval = due - parse_time(state.status_at)
        if self.heard_at and not state.time_sure:  # Its clock cannot be compared with ours.
            due = self.heard_at + min(max(interval, 0), DAY)
        return self.now > due + min(max(interval, _LEAST_GRACE), _MOST_GRACE)

    @property
    def verdict(self) -> Verdict:
        return "unknown" if self.overdue or self.conflicting_boxes else self.state.verdict

    @property
    def headline(self) -> str:
        state = self.state
        if self.conflicting_boxes:
            return f"two boxes claim this site ({', '.join(self.conflicting_boxes)})"
        if self.overdue:
            silence = f"the box is {self.presence}" if self.presence in ("offline", "stopped") else "no new reading"
            return f"overdue, {silence}; it was {state.verdict}"
        if state.verdict == "filling" and state.full_eta:
            left = parse_time(state.full_eta) - self.now
            return f"full in about {span(left)}" if left > 0 else "full at any moment"
        return state.reason or {"full": "send the crew", "clear": "no crew needed"}.get(state.verdict, "")

    @property
    def zone(self) -> ZoneInfo:
        try:
            return ZoneInfo(self.state.timezone)
        except ZoneInfoNotFoundError, ValueError, OSError:
            return ZoneInfo("UTC")

    @property
    def urgency(self) -> tuple[int, float, float, str, str]:
        """A sort key: the most urgent first."""
        state, alarms = self.state, self.state.alarms
        ranks = [
            "possible_breach" in alarms,
            state.verdict == "full" or "full" in alarms,
            "full_soon" in alarms or "surge" in alarms,
            self.overdue or bool(self.conflicting_boxes) or "blind_camera" in alarms,
            state.verdict == "filling" or state.full_eta is not None,
            state.verdict == "unknown",
            True,
        ]
        eta = parse_time(state.full_eta) if state.full_eta else math.inf
        return ranks.index(True), eta, -(state.fill or state.coverage or 0), state.site, state.camera


def span(seconds: float) -> str:
    for unit, length, limit in (("s", 1, 90), ("min", 60, 90), ("h", 3600, 48)):
        if seconds < limit * length:
            return f"{max(seconds, 0) / length:.0f}\N{NO-BREAK SPACE}{unit}"
    return f"{seconds / 86400:.0f}\N{NO-BREAK SPACE}days"
