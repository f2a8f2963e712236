"""Replacing a damaged database with what can still be read from it. The damaged file is kept whole."""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Table, select

from edge.store import schema
from edge.store.database import DATABASE, connect, migrate

_REBUILT = f"{DATABASE}.rebuilt"
_SIDE_FILES = ("-wal", "-shm", "")
_SMALLEST_ROW_BYTES = 100


def salvage(data_dir: Path) -> Path:
    """Returns the folder that now holds the damaged file. A kill at any point loses nothing."""
    damaged, rebuilt = data_dir / DATABASE, data_dir / _REBUILT
    for suffix in _SIDE_FILES:
        Path(f"{rebuilt}{suffix}").unlink(missing_ok=True)
    engine = connect(rebuilt)
    try:
        source = sqlite3.connect(f"{damaged.absolute().as_uri()}?mode=ro", uri=True)
        with engine.begin() as db, closing(source):
            migrate(db)
            with suppress(sqlite3.DatabaseError):
                source.execute("PRAGMA writable_schema=ON")  # Lets SQLite read a file that was cut short.
            _copy_all(source, db, damaged.stat().st_size // _SMALLEST_ROW_BYTES)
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


def _copy_all(source: sqlite3.Connection, db: Connection, most_rows: int) -> None:
    """`facts` is left behind on purpose: without it the box takes a new name, and `seq` starts again."""
    readings, outbox = schema.readings, schema.outbox
    for table in (readings, schema.pictures, schema.events):
        _copy(source, db, table, most_rows)
    for table in (schema.uploads, schema.cameras, schema.outlooks, schema.levels):
        _copy(source, db, table, 0)
    if not _copy(source, db, outbox, 0):  # Nobody knows what was sent, so all of it goes again.
        db.execute(outbox.delete())
        everything = select(readings.c.camera, readings.c.n).order_by(readings.c.n)
        db.execute(outbox.insert().from_select(["camera", "reading"], everything))
    # New readings will reuse the numbers of lost ones, so nothing may point at those.
    kept = select(readings.c.n)
    db.execute(outbox.delete().where(outbox.c.reading.not_in(kept)))
    db.execute(schema.pictures.delete().where(schema.pictures.c.reading.not_in(kept)))
    for column in (schema.cameras.c.latest, schema.cameras.c.latest_good):
        db.execute(schema.cameras.update().where(column.not_in(kept)).values({column: None}))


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
