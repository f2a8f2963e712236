"""Alarms that wait to be told to a `[[notify]]` target. A box and a collector have the same two tables."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Column, Connection, Double, Index, Integer, MetaData, Table, Text, select

from edge.config.targets import Target


class Call(NamedTuple):
    """One raised alarm."""

    site: str
    event_id: str
    camera: str
    """Empty for a whole box that has gone silent."""
    kind: str
    at: str
    reading_id: str | None = None


class CallQueue:
    """A target is known by its place in the config, so that correcting its URL loses nothing."""

    def __init__(self, metadata: MetaData) -> None:
        self._targets = Table(
            "targets",
            metadata,
            Column("target", Integer, primary_key=True, autoincrement=False),
            Column("kinds", Text, nullable=False),  # JSON
            Column("since", Double, nullable=False),
            Column("summarised_on", Text),
        )
        self._calls = Table(
            "calls",
            metadata,
            Column("target", Integer, primary_key=True, autoincrement=False),
            *(Column(name, Text, primary_key=name in ("site", "event_id")) for name in Call._fields),
            Column("queued_at", Double, nullable=False),
            Column("sent_at", Double),
            Index("calls_by_time", "target", "sent_at"),
        )

    def register(self, db: Connection, configured: Sequence[Target], now: float) -> None:
        """From now on, each alarm is queued for these. They are numbered from 1, as in the config's errors."""
        kinds = {number: target.kinds for number, target in enumerate(configured, 1)}
        targets, calls = self._targets, self._calls
        known = dict(db.execute(select(targets.c.target, targets.c.kinds)).all())
        for target in known.keys() - kinds.keys():
            db.execute(targets.delete().where(targets.c.target == target))
            db.execute(calls.delete().where(calls.c.target == target))
        for target, own in kinds.items():
            text = json.dumps(sorted(own))
            if target not in known:
                db.execute(targets.insert(), {"target": target, "kinds": text, "since": now})
            elif text != known[target]:
                db.execute(targets.update().where(targets.c.target == target).values(kinds=text))
                db.execute(calls.delete().where(calls.c.target == target, calls.c.kind.not_in(own)))

    def add(self, db: Connection, call: Call, now: float, *, happened_at: float | None = None) -> None:
        """In the transaction that stores its event. With `happened_at`, only for targets that were there by then."""
        calls = self._calls
        for target, kinds, since, _ in db.execute(select(self._targets)).all():
            same = select(calls.c.kind).filter_by(target=target, site=call.site, event_id=call.event_id)
            if call.kind in json.loads(kinds) and (happened_at or since) >= since and not db.scalar(same):
                db.execute(calls.insert(), {"target": target, "queued_at": now, **call._asdict()})

    def waiting(self, db: Connection, target: int) -> list[tuple[Call, float]]:
        """Oldest first, each with when it was queued."""
        calls = self._calls
        query = select(*(calls.c[name] for name in Call._fields), calls.c.queued_at).filter_by(
            target=target, sent_at=None
        )
        return [
            (Call(*row), queued_at) for *row, queued_at in db.execute(query.order_by(calls.c.queued_at, calls.c.at))
        ]

    def messages_between(self, db: Connection, target: int, like: Call, start: float, end: float) -> int:
        """How many were sent about that camera and that kind of alarm."""
        calls = self._calls
        query = select(calls.c.sent_at).filter_by(target=target, site=like.site, camera=like.camera, kind=like.kind)
        return len(db.execute(query.where(calls.c.sent_at.between(start, end)).distinct()).all())

    def mark_sent(self, db: Connection, target: int, sent: Sequence[Call], now: float) -> None:
        for call in sent:
            db.execute(
                self._calls.update()
                .filter_by(target=target, site=call.site, event_id=call.event_id)
                .values(sent_at=now)
            )

    def summary_state(self, db: Connection, target: int) -> Any:
        """When the target was first seen, and the day of its last summary."""
        return db.execute(select(self._targets.c.since, self._targets.c.summarised_on).filter_by(target=target)).one()

    def mark_summarised(self, db: Connection, target: int, day: str) -> None:
        db.execute(self._targets.update().filter_by(target=target).values(summarised_on=day))
