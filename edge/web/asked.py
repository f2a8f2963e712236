"""What the present request is about."""

import time

from flask import abort, current_app, request

from edge.reading import parse_time
from edge.store.summaries import Records
from edge.web.card import Card
from edge.web.period import RANGES, Period
from edge.web.source import Source


def source() -> Source:
    found: Source = current_app.config["SOURCE"]
    return found


def card(site: str, name: str) -> Card:
    cards = source().cards((site, name)) if f"{site}{name}".isprintable() else []
    if not cards:
        abort(404, "There is no such camera.")
    return cards[0]


def records(of: Card) -> Records:
    return source().records(of.state.site, of.state.camera)


def period(of: Card) -> Period:
    """By default, the shortest range from a day up that holds the last good reading."""
    age = of.now - parse_time(of.state.coverage_at) if of.state.coverage_at else 0
    usual = next((name for name in list(RANGES)[1:] if age < RANGES[name]), "year")
    try:
        return Period.asked(request.args, of.zone, of.now, usual)
    except ValueError as error:
        abort(400, str(error))


def count(name: str) -> int:
    """A whole number in the address, or 0."""
    return min(max(request.args.get(name, 0, int), 0), 20_000)


def refresh_seconds(cards: list[Card]) -> int:
    """Until a page that shows these should look again."""
    states = [own.state for own in cards if not own.state.overdue]
    waits = [parse_time(state.next_expected_at) - time.time() for state in states if state.next_expected_at]
    return round(min(max(min(map(abs, waits), default=10), 2 if len(cards) < 10 else 20), 60))
