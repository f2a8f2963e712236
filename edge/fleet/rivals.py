"""Telling a box that replaces another from two that claim one site."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from edge.config.units import DAY

_MISSED = 3
_LEAST_SILENCE, _LONGEST_SILENCE = 60, 3 * DAY


@dataclass
class _Span:
    """One box's readings: when they were taken, and when the collector heard them."""

    first_at: float
    last_at: float
    first_heard: float
    last_heard: float
    spacing: float


def conflicting_boxes(streams: Iterable[Any], left_at: float) -> tuple[str, ...]:
    """Boxes of one site that are both still measuring. `left_at` is when a replaced box was last heard to leave."""
    spans: dict[str, _Span] = {}
    for row in (row for row in streams if row.first_at is not None):
        spacing = (row.last_at - row.first_at) / max(row.highest - 1, 1)
        span = spans.setdefault(row.box, _Span(row.first_at, row.last_at, row.first_heard or 0, 0, spacing))
        span.first_at, span.last_at = min(span.first_at, row.first_at), max(span.last_at, row.last_at)
        span.first_heard = min(span.first_heard, row.first_heard or 0)
        span.last_heard = max(span.last_heard, row.last_heard or 0)
        span.spacing = max(span.spacing, spacing)
    newest = max((span.last_at for span in spans.values()), default=0)
    active = [box for box, span in spans.items() if _is_measuring(span, newest, left_at)]
    return tuple(
        sorted({box for pair in combinations(active, 2) if _overlap(*map(spans.__getitem__, pair)) for box in pair})
    )


def _is_measuring(span: _Span, newest: float, left_at: float) -> bool:
    silence = min(max(_MISSED * span.spacing, _LEAST_SILENCE), _LONGEST_SILENCE)
    return newest - span.last_at <= silence and span.last_heard >= left_at


def _overlap(one: _Span, other: _Span) -> bool:
    """A new box may measure old uploads again, so their readings must also have come in turns."""
    taken = max(one.first_at, other.first_at) <= min(one.last_at, other.last_at)
    return taken and max(one.first_heard, other.first_heard) <= min(one.last_heard, other.last_heard)
