"""The record of each alarm that was raised or cleared, with the picture that shows why."""

import uuid

from sqlalchemy import Connection, select

from edge.assess.assessor import AlarmChange
from edge.reading import format_time
from edge.store import cameras, history, pictures
from edge.store.calls import Call
from edge.store.pictures import Marked
from edge.store.schema import call_queue, events


def record(db: Connection, site: str, camera: str, change: AlarmChange) -> None:
    seq = (cameras.get(db, site, camera, "event_seq")[0] or 0) + 1
    cameras.put(db, site, camera, event_seq=seq)
    event = {**change._asdict(), "at": format_time(change.at), "site": site, "camera": camera}
    event |= {"id": str(uuid.uuid4()), "box": history.box(db), "seq": seq, "sent": False}
    picture = pictures.of_reading(db, change.reading_id) or pictures.of_latest(db, site, camera, good=True)
    if picture:
        pictures.pin(db, picture)
        event |= {"picture": picture.path, "marks": picture.marks}
    db.execute(events.insert(), event)
    if change.raised:
        call_queue.add(db, Call(site, event["id"], camera, change.kind, event["at"], change.reading_id), change.at)


def picture_of(db: Connection, site: str, camera: str, event_id: str) -> Marked | None:
    query = select(events.c.picture, events.c.marks).where(events.c.id == event_id, events.c.picture.is_not(None))
    row = db.execute(query.where(events.c.site == site, events.c.camera == camera)).first()
    return Marked(*row) if row else None


def picture_of_last_alarm(db: Connection, site: str, camera: str) -> Marked | None:
    """Only one with an overlay, which is what hides all but the region."""
    query = select(events.c.picture, events.c.marks).where(events.c.raised, events.c.marks.is_not(None))
    query = query.where(events.c.site == site, events.c.camera == camera)
    row = db.execute(query.order_by(events.c.at.desc()).limit(1)).first()
    return Marked(*row) if row else None
