"""Kept pictures, which are the first thing to go when the disk fills."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, select

from edge.clock import Moment
from edge.config import StorageConfig
from edge.reading import Reading
from edge.store.schema import pictures

_BATCH = 200


def picture_path(reading: Reading) -> str:
    """Relative to `data_dir`."""
    day, time = reading.captured_at[:10], reading.captured_at[:19].replace(":", "")
    return f"pictures/{reading.camera}/{day}/{time}Z_{reading.id[:8]}.jpg"


def free_bytes(data_dir: Path) -> int:
    return shutil.disk_usage(data_dir).free


def write_picture(path: Path, data: bytes) -> None:
    """Raises OSError, and then leaves no part of the file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        path.write_bytes(data)
    except OSError:
        path.unlink(missing_ok=True)
        raise


def prune(db: Connection, data_dir: Path, rules: StorageConfig, now: Moment) -> bool:
    """Delete one batch: the oldest while space is short, then the expired. Returns whether to go on."""
    query = select(pictures.c.reading, pictures.c.path).limit(_BATCH)
    doomed = []
    if free_bytes(data_dir) < rules.min_free:
        for row in db.execute(query.order_by(pictures.c.reading)).all():
            doomed.append(_delete(data_dir, row))
            if free_bytes(data_dir) >= rules.min_free:
                break
    elif now.sure:
        db.execute(pictures.update().where(pictures.c.kept_at.is_(None)).values(kept_at=now.wall))
        expired: Sequence[Any] = db.execute(query.where(pictures.c.kept_at < now.wall - rules.keep_pictures)).all()
        doomed = [_delete(data_dir, row) for row in expired]
    if doomed:
        db.execute(pictures.delete().where(pictures.c.reading.in_(doomed)))
    return len(doomed) == _BATCH


def _delete(data_dir: Path, row: Any) -> int:
    path = data_dir / row.path
    with suppress(OSError):
        path.unlink(missing_ok=True)
        path.parent.rmdir()  # Succeeds for the last picture of a day.
    return int(row.reading)
