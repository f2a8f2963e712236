"""Opening the SQLite file: durable commits, and a schema that is brought up to date all at once."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine, NullPool, Pool, StaticPool, bindparam, create_engine, event, exc, select

from edge.errors import UserError
from edge.store.schema import REVISION, facts, metadata, readings

DATABASE = "readings.db"
_RECALL = select(facts.c.value).where(facts.c.key == bindparam("key"))
_REMEMBER = facts.insert().prefix_with("OR REPLACE")


def connect(
    path: Path | None, *, read_only: bool = False, patience: float = 2, pool: type[Pool] = StaticPool
) -> Engine:
    """By default an engine of one connection, which its user must not share between threads without a lock.

    With no path, the database is in memory. `patience` is how many seconds it waits for another writer.
    """

    def open_file() -> sqlite3.Connection:
        if path is None:
            return sqlite3.connect(":memory:", isolation_level=None)
        uri = f"{path.absolute().as_uri()}?mode={'ro' if read_only else 'rwc'}"
        # The driver's own transactions leave CREATE TABLE out, so we begin them ourselves.
        raw = sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False, timeout=patience)
        try:
            _refuse_newer(raw, path)
            if not read_only:
                raw.execute("PRAGMA journal_mode=WAL")
                raw.execute("PRAGMA synchronous=FULL")  # NORMAL can lose commits in a power cut.
                raw.execute("PRAGMA journal_size_limit=8000000")
        except BaseException:
            raw.close()
            raise
        return raw

    engine = create_engine("sqlite://", creator=open_file, poolclass=pool)
    # A writer takes its lock first: one that had read before another's commit could not wait for it.
    begin = "BEGIN" if read_only else "BEGIN IMMEDIATE"
    event.listen(engine, "begin", lambda connection: connection.exec_driver_sql(begin))
    return engine


def migrate(db: Connection, to: str = REVISION) -> None:
    if revision(db) == to:
        return
    from alembic import command, config  # Slow to import, and needed once a release.

    settings = config.Config(attributes={"connection": db})
    settings.set_main_option("script_location", "edge.store:migrations")
    command.upgrade(settings, to)


@contextmanager
def read_only(data_dir: Path, least: str = "0001") -> Iterator[Connection]:
    """A consistent view for a command that runs beside the daemon. `least` is the schema that it needs."""
    path = data_dir / DATABASE
    try:
        if not path.exists():
            raise UserError(f"there is no database at {path} yet; `interceptor run` makes it")
        with _reader(path.absolute()).begin() as db:
            found = revision(db) or ""
            if found < least:
                raise UserError(f"{path} is not up to date; start `interceptor run` once to upgrade it")
            if found < REVISION:
                _show_newer_columns_as_null(db)
            yield db
    except exc.DBAPIError as error:
        raise UserError(f"cannot read {path}: {error.orig}. Are you the user that runs the daemon?") from None


@lru_cache(maxsize=8)
def _reader(path: Path) -> Engine:
    """It opens the file anew for each look, but remembers the queries that it has compiled."""
    return connect(path, read_only=True, pool=NullPool)


@contextmanager
def empty_database() -> Iterator[Connection]:
    engine = connect(None)
    try:
        with engine.begin() as db:
            metadata.create_all(db)
            yield db
    finally:
        engine.dispose()


def needs_upgrade(data_dir: Path) -> bool:
    if not (data_dir / DATABASE).exists():
        return False
    with read_only(data_dir) as db:
        return revision(db) != REVISION


def is_damage(error: BaseException) -> bool:
    """Whether the file is damaged, as opposed to full, locked or out of reach."""
    cause = error.orig if isinstance(error, exc.DBAPIError) else error
    return type(cause) is sqlite3.DatabaseError


def revision(db: Connection) -> str | None:
    return _revision(db.connection.driver_connection)


def recall(db: Connection, key: str) -> Any:
    return json.loads(db.scalar(_RECALL, {"key": key}) or "null")


def remember(db: Connection, key: str, value: object) -> None:
    db.execute(_REMEMBER, {"key": key, "value": json.dumps(value)})


def _show_newer_columns_as_null(db: Connection) -> None:
    """So that readings can be listed from a database that is not upgraded, such as a backup. The file is untouched."""
    present = db.exec_driver_sql("SELECT * FROM readings LIMIT 0").keys()
    nulls = [f"NULL AS {name}" for name in readings.c.keys() if name not in present]  # noqa: SIM118
    db.exec_driver_sql(f"CREATE TEMP VIEW readings AS SELECT {', '.join(['*', *nulls])} FROM main.readings")


def _revision(raw: Any) -> str | None:
    if not raw.execute("SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'").fetchone():
        return None
    row = raw.execute("SELECT version_num FROM alembic_version").fetchone()
    return str(row[0]) if row else None


def _refuse_newer(raw: sqlite3.Connection, path: Path) -> None:
    found = _revision(raw)
    if found and not (found.isdigit() and int(found) <= int(REVISION)):
        raise UserError(f"{path} has schema {found}, from a newer release; upgrade interceptor-monitor")
