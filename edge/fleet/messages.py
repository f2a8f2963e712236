"""A collector's messengers, and its watch for boxes that have gone silent."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence

from sqlalchemy import Engine

from edge.config.targets import Target
from edge.config.units import DAY
from edge.fleet.schema import call_queue
from edge.fleet.source import FleetSource
from edge.messages.messenger import Messenger, Station
from edge.reading import format_time, parse_time
from edge.store.calls import Call

log = logging.getLogger(__name__)

_SETTLE_SECONDS = 3
"""A box sends an event ahead of its reading and its picture."""
_WATCH_SECONDS = 5
_CATCH_UP_SECONDS = 10
"""After connecting, the broker's news comes first."""
_PICTURE_SECONDS = 300


def start_messengers(
    targets: Sequence[Target],
    engine: Engine,
    source: FleetSource,
    is_collecting: Callable[[], bool],
    stop: threading.Event,
) -> list[Messenger]:
    def picture(call: Call) -> bytes | None:
        """A picture from long before or after the alarm would mislead."""
        latest = source.latest_picture(call.site, call.camera)
        is_its_own = latest and abs(parse_time(latest.at) - parse_time(call.at)) < _PICTURE_SECONDS
        state = next((card.state for card in source.cards((call.site, call.camera))), None)
        is_newest = latest and state and state.coverage_at == call.at and latest.at >= call.at
        return source.picture(call.site, call.camera) if is_its_own or is_newest else None

    with engine.begin() as db:
        call_queue.register(db, targets, time.time())
    station = Station(source, call_queue, engine.begin, picture, settle_seconds=_SETTLE_SECONDS)
    messengers = [Messenger(number, target, station) for number, target in enumerate(targets, 1)]
    for messenger in messengers:
        messenger.start(stop)
    threading.Thread(target=_watch, args=(engine, source, is_collecting, stop), name="silence", daemon=True).start()
    return messengers


def queue_silent_boxes(engine: Engine, source: FleetSource) -> None:
    """One call for each silence of a site, which counts as `blind_camera`. Every one of its cameras must be late."""
    by_site = defaultdict(list)
    for card in source.cards():
        if card.state.status_at and not card.is_retired:
            by_site[card.state.site].append(card)
    with engine.begin() as db:
        for site, cards in by_site.items():
            if all(card.silent_since for card in cards):
                since = min(card.silent_since or 0 for card in cards)
                last = max(card.state.status_at or "" for card in cards)
                call = Call(site, f"silent after {last}", "", "blind_camera", format_time(since))
                call_queue.add(db, call, time.time(), happened_at=since + DAY)


def _watch(engine: Engine, source: FleetSource, is_collecting: Callable[[], bool], stop: threading.Event) -> None:
    """While the collector itself hears nothing, no box can be blamed."""
    hearing_since = time.monotonic()
    while not stop.wait(_WATCH_SECONDS):
        if not is_collecting():
            hearing_since = time.monotonic()
        elif time.monotonic() - hearing_since >= _CATCH_UP_SECONDS:
            try:
                queue_silent_boxes(engine, source)
            except Exception as error:  # The collector reports a database that is away, and the next look tries again.
                log.debug("looking for silent boxes failed: %s", error)
