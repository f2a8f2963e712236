"""What the collector and its users have noted of a site or a camera, each with a time."""

from typing import Literal

from sqlalchemy import Connection, select

from edge.fleet.database import put
from edge.fleet.schema import notes

type Kind = Literal["retired", "dismissed", "farewell due", "replaced box left"]


def note(db: Connection, kind: Kind, site: str = "", camera: str = "", *, at: float | None) -> None:
    """With no time, the note is taken back."""
    if at is None:
        db.execute(notes.delete().where(notes.c.kind == kind, notes.c.site == site, notes.c.camera == camera))
    else:
        put(db, notes, [{"kind": kind, "site": site, "camera": camera, "at": at}])


def noted(db: Connection, kind: Kind) -> dict[tuple[str, str], float]:
    """By site and camera."""
    rows = db.execute(select(notes.c.site, notes.c.camera, notes.c.at).where(notes.c.kind == kind))
    return {(site, camera): at for site, camera, at in rows}
