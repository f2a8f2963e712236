"""Water levels as they were heard, so that a wake-up or a late upload finds the one for its time."""

from sqlalchemy import Connection, func, select

from edge.config.schema import LevelConfig
from edge.config.units import DAY
from edge.store.schema import levels

_KEPT_SECONDS = 30 * DAY


def note(db: Connection, topic: str, at: float, metres: float) -> None:
    db.execute(levels.insert().prefix_with("OR REPLACE"), {"topic": topic, "at": at, "metres": metres})
    superseded = (levels.c.at >= at // 60 * 60) & (levels.c.at < at)  # One a minute is kept of a chatty gauge.
    for doomed in (superseded, levels.c.at < at - _KEPT_SECONDS):
        db.execute(levels.delete().where(levels.c.topic == topic, doomed))


def nearest(db: Connection, gauge: LevelConfig, at: float) -> float | None:
    """None if there is none within the gauge's `max_age` of that time."""
    fresh = levels.c.topic == gauge.topic, levels.c.at.between(at - gauge.max_age, at + gauge.max_age)
    metres: float | None = db.scalar(select(levels.c.metres).where(*fresh).order_by(func.abs(levels.c.at - at)))
    return metres
