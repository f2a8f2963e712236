"""What a box's state is still worth, some time after a collector heard it."""

from dataclasses import dataclass, replace
from typing import Literal, get_args

from edge.assess.freshness import grace_for, recent_for
from edge.assess.state import State
from edge.assess.verdict import Verdict
from edge.config.units import DAY
from edge.reading import format_time, parse_time

Presence = Literal["online", "sleeping", "stopped", "offline"]

_REASSURING = ("clear", "filling")
_RESTART_SECONDS = 30


@dataclass(frozen=True)
class Report:
    """A state, and what the collector knows besides."""

    state: State
    heard_at: float
    replayed: bool = False
    """It came as a retained message, so the box may have sent it long before."""
    presence: Presence | None = None
    conflicting_boxes: tuple[str, ...] = ()
    """Boxes that claim this site at the same time."""


def reassess(report: Report, now: float) -> State:
    """The state as of `now`, by the collector's clock. A box's clock is trusted only to make it older."""
    state = report.state
    sent_at = _sent_at(report)
    elapsed = max(now - report.heard_at, now - sent_at if state.time_sure else 0, 0)
    age_is_known = state.time_sure or not report.replayed
    coverage_age = _coverage_age(state, sent_at)
    holds_for = _holds_for(state, sent_at, coverage_age)
    expired = holds_for is not None and elapsed > holds_for
    gone = report.presence in ("offline", "stopped")
    # A box whose own verdict outlasts the next reading's time is not late until that verdict has run out.
    late = elapsed > _late_after(state, sent_at) and (expired or state.valid_until is None)

    reason = None
    if report.conflicting_boxes:
        reason = f"two boxes claim this site ({', '.join(report.conflicting_boxes)})"
    elif gone or (late and not state.overdue):
        reason = f"overdue, {f'the box is {report.presence}' if gone else 'no new reading'}; it was {state.verdict}"
    elif expired and state.verdict != "unknown":
        reason = f"there is no recent reading; it was {state.verdict}"
    elif state.verdict in _REASSURING and not age_is_known:
        reason = f"the box's clock is unsure, so this may be old news; it was {state.verdict}"
    elif state.verdict not in get_args(Verdict):
        reason = f"the box says {state.verdict}; upgrade this collector"
    return replace(
        state,
        verdict="unknown" if reason else state.verdict,
        reason=reason or state.reason,
        overdue=state.overdue or gone or late,
        assessed_at=format_time(now),
        valid_until=None if holds_for is None or expired else format_time(now + min(holds_for - elapsed, 2 * DAY)),
        coverage_age=coverage_age + elapsed if coverage_age is not None and age_is_known else None,
    )


def _sent_at(report: Report) -> float:
    """By the box's clock. The first release does not say."""
    state = report.state
    stated = state.assessed_at or (None if state.time_sure else state.status_at)
    return parse_time(stated) if stated else report.heard_at


def _coverage_age(state: State, sent_at: float) -> float | None:
    if state.assessed_at or not state.coverage_at:
        return state.coverage_age
    return max(sent_at - parse_time(state.coverage_at), 0)


def _holds_for(state: State, sent_at: float, coverage_age: float | None) -> float | None:
    if state.valid_until:
        return parse_time(state.valid_until) - sent_at
    if state.verdict not in _REASSURING:
        return None
    spacing = max(parse_time(state.next_expected_at) - sent_at, 0) if state.next_expected_at else 0
    return -1 if coverage_age is None else recent_for(spacing) - coverage_age


def _late_after(state: State, sent_at: float) -> float:
    """A sleeping box is late only once it has missed a wake-up."""
    if not state.next_expected_at or not state.status_at:
        return float("inf")
    due = parse_time(state.next_expected_at)
    interval = due - (parse_time(state.status_at) if state.time_sure else sent_at)
    return min(due - sent_at, DAY) + grace_for(interval)


def silent_since(report: Report, now: float) -> float | None:
    """When a box that has gone, or has stopped sending, missed its reading. One that only restarts misses none."""
    state, sent_at = report.state, _sent_at(report)
    if not state.next_expected_at:
        return None
    due = (sent_at if state.time_sure else report.heard_at) + min(parse_time(state.next_expected_at) - sent_at, DAY)
    if report.presence in ("offline", "stopped"):
        return due if now > due + _RESTART_SECONDS else None
    return due if reassess(report, now).overdue and not state.overdue else None
