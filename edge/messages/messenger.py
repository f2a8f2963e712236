"""A thread for each target, which empties its queue. A slow or broken one holds up nothing else."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from datetime import datetime
from zoneinfo import ZoneInfo

from sqlalchemy import Connection

from edge.config.targets import Target
from edge.config.units import HOUR
from edge.errors import UserError
from edge.messages.wording import Alarm, alarm_message, summary_message
from edge.publish.apprise import send
from edge.store import browsing
from edge.store.calls import Call, CallQueue
from edge.web.source import Source

log = logging.getLogger(__name__)

_TICK_SECONDS = 1.0
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 2.0, 300.0
_BURST, _BURST_SECONDS = 3, 6 * HOUR
"""So many messages about one camera and one kind of alarm, in so long. Further alarms wait, and go as one."""


@dataclass(frozen=True)
class Station:
    """A box or a collector, as its messengers see it."""

    source: Source
    queue: CallQueue
    transaction: Callable[[], AbstractContextManager[Connection]]
    picture: Callable[[Call], bytes | None]
    """Of the region alone."""
    now: Callable[[], float] = time.time
    zone: ZoneInfo | None = None
    settle_seconds: float = 0
    """How long an alarm waits for its reading and its picture to arrive."""


class Messenger:
    """For one target."""

    def __init__(self, number: int, target: Target, station: Station) -> None:
        self._number = number
        self._target = target
        self._station = station
        self.warning: str | None = None

    def start(self, stop: threading.Event, *, until_idle: bool = False) -> threading.Thread:
        thread = threading.Thread(target=self._run, args=(stop, until_idle), name="messenger", daemon=True)
        thread.start()
        return thread

    def step(self) -> None:
        """Send all that is due. A message counts as sent only once the service has taken it."""
        station, groups = self._station, defaultdict(list)
        with station.transaction() as db:
            for call, queued_at in station.queue.waiting(db, self._number):
                if not 0 <= station.now() - queued_at < station.settle_seconds:
                    groups[call.site, call.camera, call.kind].append(call)
        for calls in groups.values():
            self._send_alarm(calls)
        self._send_summary()

    def _run(self, stop: threading.Event, until_idle: bool) -> None:
        wait = 0.0
        while not stop.wait(wait):
            try:
                self.step()
            except Exception as error:  # Whatever it was, the message is still in the queue.
                cause = error if isinstance(error, UserError) else type(error).__name__  # Its text might quote the URL.
                warning = f"notify[{self._number}]: {cause}. Its messages wait"
                if warning != self.warning:
                    log.warning(warning)
                self.warning = warning
                wait = min(max(2 * wait, _FIRST_RETRY_SECONDS), _LAST_RETRY_SECONDS)
            else:
                self.warning = None
                wait = _TICK_SECONDS
                if until_idle:
                    return

    def _send_alarm(self, calls: Sequence[Call]) -> None:
        """They are of one camera and one kind."""
        station, now = self._station, self._station.now()
        with station.transaction() as db:
            lately = station.queue.messages_between(db, self._number, calls[-1], now - _BURST_SECONDS, now)
        if lately >= _BURST:
            return
        message = alarm_message(replace(self._look_up(calls[-1]), times=len(calls), is_last=lately + 1 == _BURST), now)
        if self._target.picture and (jpeg := station.picture(calls[-1])):
            try:
                send(self._target, replace(message, jpeg=jpeg))
            except UserError:
                if not self.warning:
                    raise
                send(self._target, message)  # It has failed before, so perhaps only the picture is refused.
        else:
            send(self._target, message)
        with station.transaction() as db:
            station.queue.mark_sent(db, self._number, calls, station.now())

    def _look_up(self, call: Call) -> Alarm:
        source = self._station.source
        if not call.camera:
            cards = [card for card in source.cards() if card.state.site == call.site and not card.is_retired]
            return Alarm(call, next(iter(cards), None), None, has_ended=not any(card.silent_since for card in cards))
        card, records = next(iter(source.cards((call.site, call.camera))), None), source.records(call.site, call.camera)
        reading = browsing.with_id(records, call.reading_id) if call.reading_id else None
        ended_at = None if call.kind == "emptied" else browsing.cleared_at(records, call.kind, call.event_id, call.at)
        return Alarm(call, card, reading.coverage if reading else None, ended_at is not None, ended_at)

    def _send_summary(self) -> None:
        station, target = self._station, self._target
        if target.summary is None:
            return
        now = datetime.fromtimestamp(station.now(), target.zone(station.zone))
        due = datetime.combine(now.date(), target.summary, now.tzinfo)
        with station.transaction() as db:
            since, last_day = station.queue.summary_state(db, self._number)
        if now >= due and due.timestamp() >= since - 60 and last_day != str(now.date()):
            send(target, summary_message(station.source.cards()))
            with station.transaction() as db:
                station.queue.mark_summarised(db, self._number, str(now.date()))
