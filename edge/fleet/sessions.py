"""The broker sessions that this database's collectors hold, so that none is left with messages in it."""

from sqlalchemy import Connection, select

from edge.fleet.database import insert_new, put
from edge.fleet.schema import sessions

IN_USE_SECONDS = 3.0
"""A running collector says this often that its session is in use."""
_ABANDONED_SECONDS = 5 * IN_USE_SECONDS


def note_possible(db: Connection, client_id: str) -> None:
    """For a session that the first release may have held, which kept no list."""
    insert_new(db, sessions, [{"client_id": client_id, "used_at": 0}])


def note_in_use(db: Connection, client_id: str, now: float) -> None:
    put(db, sessions, [{"client_id": client_id, "used_at": now}])


def abandoned(db: Connection, now: float) -> list[str]:
    return list(db.scalars(select(sessions.c.client_id).where(sessions.c.used_at < now - _ABANDONED_SECONDS)))


def forget(db: Connection, client_id: str, now: float) -> None:
    """Unless its owner has come back meanwhile."""
    db.execute(
        sessions.delete().where(sessions.c.client_id == client_id, sessions.c.used_at < now - _ABANDONED_SECONDS)
    )
