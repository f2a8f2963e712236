"""What a message says. It must read well on a lock screen."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from edge.publish.apprise import Message
from edge.reading import parse_time
from edge.store.calls import Call
from edge.web.card import Card
from edge.words import percent, span, status_words, when

_ALARMS = {
    "full": "the barrier is full",
    "full_soon": "the barrier will be full soon",
    "surge": "a surge of trash",
    "possible_breach": "possible breach of the barrier",
    "emptied": "the barrier was emptied",
    "blind_camera": "the camera is blind",
}
_SILENT = "the box has gone silent"
_MOST_LISTED = 15


@dataclass(frozen=True)
class Alarm:
    """All that is known of a raised alarm by the time that it can be sent."""

    call: Call
    card: Card | None
    coverage: float | None
    has_ended: bool
    ended_at: str | None = None
    times: int = 1
    """How often it was raised since the last message."""
    is_last: bool = False
    """Any more of its kind will be held back."""


def alarm_message(alarm: Alarm, now: float) -> Message:
    call, card = alarm.call, alarm.card
    zone = card.zone if card else ZoneInfo("UTC")
    name = " / ".join(filter(None, (call.site, call.camera)))
    what = _ALARMS.get(call.kind, call.kind) if call.camera else _SILENT
    sentences = [f"{name}: {what}, {when(call.at, zone, now)}."]
    if alarm.has_ended:
        sentences.append(f"This has ended{f' {when(alarm.ended_at, zone, now)}' if alarm.ended_at else ''}.")
    if alarm.coverage is not None and call.kind != "blind_camera":
        full_at = f" (full at {percent(card.state.full_at, 0)})" if card and card.state.full_at else ""
        sentences.append(f"Coverage {percent(alarm.coverage, 0)}{full_at}.")
    elif card and not alarm.has_ended:
        status = card.state.status
        sentences += [f"{status_words(status)}."] if status and status != "ok" and call.camera else []
        sentences.append(card.last_reading)
    if card and card.state.full_eta and call.kind == "full_soon" and not alarm.has_ended:
        sentences.append(f"Full in about {span(parse_time(card.state.full_eta) - now)}.")
    if alarm.times > 1:
        sentences.append(f"It has happened {alarm.times} times since the last message.")
    if alarm.is_last:
        sentences.append("It keeps happening, so the next ones will come together, later.")
    return Message(f"{name}: {what}{' (ended)' if alarm.has_ended else ''}", " ".join(filter(None, sentences)))


def summary_message(cards: Sequence[Card]) -> Message:
    cards = sorted((card for card in cards if not card.is_retired), key=lambda card: card.urgency)
    counts = Counter(group for card in cards for group in card.groups)
    title = f"Barriers: {counts['boats']} to empty, {counts['broken']} broken, {counts['rest']} other"
    lines = [
        f"{card.name}: {card.state.verdict}, {card.headline} {card.last_reading}".strip()
        for card in cards[:_MOST_LISTED]
    ]
    more = [f"And {len(cards) - _MOST_LISTED} less urgent."] if cards[_MOST_LISTED:] else []
    return Message(title, "\n".join([f"The monitor is running. {title}.", *lines, *more]))
