"""One camera as an operator sees it: its state in words, and its place in the queue."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal
from zoneinfo import ZoneInfo

from edge.assess.reports import Presence
from edge.assess.state import State
from edge.reading import parse_time
from edge.words import percent, span, status_words, when, zone_named

type Group = Literal["boats", "broken", "rest", "retired"]

_PASSING = ("ok", "dark")
SHOWS_PICTURE = ("moved", "unfamiliar")
"""Statuses that one look at the picture explains."""


@dataclass(frozen=True)
class Card:
    """It judges nothing: `state` is already as of `now`. Its camera is "" for a box that has sent none yet."""

    state: State
    now: float
    presence: Presence | None = None
    warnings: tuple[str, ...] = ()
    conflicting_boxes: tuple[str, ...] = ()
    is_retired: bool = False
    silent_since: float | None = None
    """At a collector: when a box that says nothing any more should have spoken."""

    @property
    def name(self) -> str:
        return " / ".join(filter(None, (self.state.site, self.state.camera)))

    @property
    def headline(self) -> str:
        state = self.state
        if state.verdict == "filling" and state.full_eta:
            left = parse_time(state.full_eta) - self.now
            return f"full in about {span(left)}." if left > 0 else "full at any moment."
        if state.status and state.reason and state.reason.startswith(f"{state.status}: "):
            return f"{status_words(state.status)}."
        reason = state.reason or {"full": "send the crew", "clear": "no crew needed"}.get(state.verdict, "rising")
        return f"{reason}."

    @property
    def last_reading(self) -> str:
        state = self.state
        if not state.coverage_at:
            return ""
        time = when(state.coverage_at, self.zone, self.now) if state.time_sure else "at a time that is unsure"
        return f"Last reading: {percent(state.coverage, 0)} {time}."

    @property
    def holds_for(self) -> float | None:
        """Seconds for which an open page may go on showing the verdict."""
        return parse_time(self.state.valid_until) - self.now if self.state.valid_until else None

    @property
    def zone(self) -> ZoneInfo:
        return zone_named(self.state.timezone)

    @property
    def needs_boats(self) -> bool:
        return self.state.verdict == "full" or not {"possible_breach", "full", "full_soon", "surge"}.isdisjoint(
            self.state.alarms
        )

    @property
    def is_broken(self) -> bool:
        state = self.state
        return (
            state.overdue
            or bool(self.conflicting_boxes)
            or "blind_camera" in state.alarms
            or state.status not in _PASSING
        )

    @cached_property
    def groups(self) -> tuple[Group, ...]:
        """A barrier that was full when its box fell silent is in both of the first two."""
        if self.is_retired:
            return ("retired",)
        belongs: dict[Group, bool] = {"boats": self.needs_boats, "broken": self.is_broken}
        return tuple(group for group, does in belongs.items() if does) or ("rest",)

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
