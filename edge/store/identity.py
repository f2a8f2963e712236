"""The `box` name, which must change whenever this database might repeat a `seq` that was already used."""

import hashlib
import uuid
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from sqlalchemy import Connection, func, literal, select

from edge.reading import IMPORTED, Counted
from edge.store.database import DATABASE, recall, remember
from edge.store.history import box
from edge.store.schema import cameras, events, readings
from edge.system.files import overwrite

HIGH_WATER = "high-water"
"""A file beside the database with its last row number. A database behind it is a restored copy."""
_EARLIER = "earlier boxes"
_MOST_ENDED = 200


def identify(db: Connection, data_dir: Path, site: str) -> str:
    here = {"inode": (data_dir / DATABASE).stat().st_ino, "hardware": _hardware()}
    known = recall(db, "box")
    same_database = known and _continues(known["inode"], known["hardware"], db, data_dir)
    if same_database and not _was_elsewhere(db, known["name"], site):
        if recall(db, _EARLIER) is None:
            _note_earlier_boxes(db, known["name"])
        return str(known["name"])
    name = uuid.uuid4().hex[:12]
    remember(db, "box", {"name": name, **here})
    db.execute(cameras.update().values(seq=0, event_seq=0))
    _note_earlier_boxes(db, name)
    return name


def ended_counts(db: Connection, site: str, configured: Collection[str]) -> list[Counted]:
    """Without these, nobody could tell that the last readings of an earlier `box` or camera are missing."""
    earlier = [Counted(*rest) for own_site, *rest in recall(db, _EARLIER) or () if own_site == site]
    present = select(cameras.c.name, literal(str(box(db))), cameras.c.seq, cameras.c.event_seq)
    removed = db.execute(present.where(cameras.c.site == site, cameras.c.name.not_in(configured), cameras.c.seq > 0))
    return [*earlier, *(Counted(*row) for row in removed)][-_MOST_ENDED:]


def mark_high_water(data_dir: Path, row: int) -> None:
    overwrite(data_dir / HIGH_WATER, str(row))


def last_row(db: Connection) -> int:
    return db.scalar(select(func.max(readings.c.n))) or 0


def _continues(inode: int, hardware: list[str], db: Connection, data_dir: Path) -> bool:
    reached = 0
    with suppress(OSError, ValueError):
        reached = int((data_dir / HIGH_WATER).read_text())
    # A modem may not have woken yet, so one serial number in common is enough.
    now = _hardware()
    same_machine = not hardware or not now or bool(set(hardware) & set(now))
    return same_machine and inode == (data_dir / DATABASE).stat().st_ino and reached <= last_row(db)


def _note_earlier_boxes(db: Connection, present: str) -> None:
    """It reads a whole index, so it is done once and remembered."""
    last = select(readings.c.camera, readings.c.box, func.max(readings.c.seq).label("seq"), readings.c.n)
    last = last.where(readings.c.box.not_in((present, IMPORTED))).group_by(readings.c.camera, readings.c.box)
    found = last.subquery()
    its_events = select(func.max(events.c.seq)).where(events.c.camera == found.c.camera, events.c.box == found.c.box)
    query = select(
        readings.c.site, found.c.camera, found.c.box, found.c.seq, func.coalesce(its_events.scalar_subquery(), 0)
    )
    rows = db.execute(query.join_from(found, readings, readings.c.n == found.c.n).order_by(found.c.n))
    remember(db, _EARLIER, [list(row) for row in rows])


def _was_elsewhere(db: Connection, name: str, site: str) -> bool:
    """A new site's `seq` starts at 1, or its collector would wait for the readings of the old one."""
    own = select(readings.c.box, readings.c.site).where(readings.c.box != IMPORTED)
    last = db.execute(own.order_by(readings.c.n.desc()).limit(1)).first()
    return last is not None and last.box == name and last.site != site


def _hardware() -> list[str]:
    """Digests of serial numbers that a cloned disk image does not carry with it."""
    serials = []
    with suppress(OSError):
        serials.append(Path("/proc/device-tree/serial-number").read_bytes())
    for interface in Path("/sys/class/net").glob("*"):
        with suppress(OSError):
            burned_in = (interface / "addr_assign_type").read_text().strip() == "0"
            # Whole batches of USB modems share one address.
            if burned_in and "/usb" not in str((interface / "device").resolve(strict=True)):
                serials.append((interface / "address").read_bytes())
    return sorted(hashlib.sha256(serial).hexdigest()[:16] for serial in serials)
