"""Replacing a damaged database with what can still be read from it. The damaged file is kept whole."""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, MetaData, Table, select

from edge.reading import IMPORTED
from edge.store import amendments
from edge.store.database import DATABASE, connect, migrate
from edge.store.schema import REVISION, cameras, earlier_figures, extractions, outbox, pictures, readings

_REBUILT = f"{DATABASE}.rebuilt"
_SIDE_FILES = ("-wal", "-shm", "")
_SMALLEST_ROW_BYTES = 100
_LONG_TABLES = ("readings", "pictures", "events", "extractions")
"""Worth searching row by row, past a bad page."""


def salvage(data_dir: Path) -> Path:
    """Returns the folder that now holds the damaged file. A kill at any point loses nothing."""
    damaged, rebuilt = data_dir / DATABASE, data_dir / _REBUILT
    for suffix in _SIDE_FILES:
        Path(f"{rebuilt}{suffix}").unlink(missing_ok=True)
    engine = connect(rebuilt)
    try:
        source = sqlite3.connect(f"{damaged.absolute().as_uri()}?mode=ro", uri=True)
        with engine.begin() as db, closing(source):
            with suppress(sqlite3.DatabaseError):
                source.execute("PRAGMA writable_schema=ON")  # Lets SQLite read a file that was cut short.
            migrate(db, _revision_by_columns(source))
            broken = _copy_all(source, db, damaged.stat().st_size // _SMALLEST_ROW_BYTES)
            migrate(db)
            _mend(db, broken)
    finally:
        engine.dispose()
    aside = Path(tempfile.mkdtemp(prefix="damaged-", dir=data_dir))
    for suffix in _SIDE_FILES:
        with suppress(FileNotFoundError):
            Path(f"{damaged}{suffix}").rename(aside / f"{DATABASE}{suffix}")
    finish_salvage(data_dir)
    return aside


def finish_salvage(data_dir: Path) -> None:
    if (data_dir / _REBUILT).exists() and not (data_dir / DATABASE).exists():
        (data_dir / _REBUILT).rename(data_dir / DATABASE)


def _revision_by_columns(source: sqlite3.Connection) -> str:
    """The damage may first show during an upgrade, and the page that names the revision may be the bad one."""
    with suppress(sqlite3.DatabaseError, UnicodeError):
        columns = {name for (name,) in source.execute("SELECT name FROM pragma_table_info('readings')")}
        if columns and "unrecognised" not in columns:
            return "0002"
    return REVISION


def _copy_all(source: sqlite3.Connection, db: Connection, most_rows: int) -> set[str]:
    """Returns the tables that could not be read whole.

    `facts` is left behind on purpose: without it the box takes a new name, and `seq` starts again.
    """
    metadata = MetaData()
    metadata.reflect(db)
    tables = [table for table in metadata.tables.values() if table.name not in ("facts", "alembic_version")]
    return {
        table.name for table in tables if not _copy(source, db, table, most_rows if table.name in _LONG_TABLES else 0)
    }


def _mend(db: Connection, broken: set[str]) -> None:
    if "outbox" in broken:  # Nobody knows what was sent, so all of it goes again.
        db.execute(outbox.delete())
        everything = (
            select(readings.c.site, readings.c.camera, readings.c.n)
            .where(readings.c.box != IMPORTED)
            .order_by(readings.c.n)
        )
        db.execute(outbox.insert().from_select(["site", "camera", "reading"], everything))
    every_camera = select(readings.c.site, readings.c.camera).union(select(extractions.c.site, extractions.c.camera))
    db.execute(cameras.insert().prefix_with("OR IGNORE").from_select(["site", "name"], every_camera))
    # New readings will reuse the numbers of lost ones, so nothing may point at those.
    kept = select(readings.c.n)
    db.execute(outbox.delete().where(outbox.c.reading.not_in(kept)))
    db.execute(pictures.delete().where(pictures.c.reading.not_in(kept)))
    db.execute(earlier_figures.delete().where(earlier_figures.c.reading.not_in(kept)))
    amendments.list_afresh(db)
    for pointer in (key.parent for key in cameras.foreign_keys):
        db.execute(cameras.update().where(pointer.not_in(kept)).values({pointer: None}))


def _copy(source: sqlite3.Connection, db: Connection, table: Table, most_rows: int) -> bool:
    """Returns whether the whole table could be read."""
    names = table.columns.keys()
    insert = f"INSERT OR IGNORE INTO {table.name} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})"
    query = f"SELECT {', '.join(names)} FROM {table.name} NOT INDEXED"
    whole = True

    def rows() -> Iterator[Any]:
        nonlocal whole
        try:
            yield from source.execute(query)
        except sqlite3.DatabaseError, UnicodeError:
            whole = False
            yield from _row_by_row(source, query, most_rows)

    for row in rows():
        if _is_sound(table, row):
            db.exec_driver_sql(insert, row)
        else:
            whole = False
    return whole


def _is_sound(table: Table, row: Any) -> bool:
    """SQLite has no checksums, and reads what is missing as zeros. Such a row must not become a false reading."""
    for column, value in zip(table.columns, row, strict=True):
        expected = column.type.python_type
        fits = column.nullable if value is None else isinstance(value, int if expected is bool else expected)
        if not fits or (isinstance(value, str) and "\0" in value):
            return False
    return True


def _row_by_row(source: sqlite3.Connection, query: str, most_rows: int) -> Iterator[Any]:
    """A scan ends at the first bad page, but a look-up by number can still reach the pages after it."""
    for number in range(1, most_rows):
        with suppress(sqlite3.DatabaseError, UnicodeError):
            yield from source.execute(f"{query} WHERE rowid = ?", (number,)).fetchall()
