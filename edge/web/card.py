"""One camera as an operator sees it: its state in words, and its place in the queue."""

import math
from dataclasses import dataclass
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from edge.assess.reports import Presence
from edge.assess.state import State
from edge.reading import parse_time


@dataclass(frozen=True)
class Card:
    """It judges nothing: `state` is already as of `now`."""

    state: State
    now: float
    presence: Presence | None = None
    warnings: tuple[str, ...] = ()
    conflicting_boxes: tuple[str, ...] = ()

    @property
    def headline(self) -> str:
        state = self.state
        if state.verdict == "filling" and state.full_eta:
            left = parse_time(state.full_eta) - self.now
            return f"full in about {span(left)}" if left > 0 else "full at any moment"
        return state.reason or {"full": "send the crew", "clear": "no crew needed"}.get(state.verdict, "")

    @property
    def holds_for(self) -> float | None:
        """Seconds for which an open page may go on showing the verdict."""
        return parse_time(self.state.valid_until) - self.now if self.state.valid_until else None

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
            state.overdue or bool(self.conflicting_boxes) or "blind_camera" in alarms,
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
