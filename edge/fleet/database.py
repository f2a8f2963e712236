"""Opening the collector's database, and writing to either kind alike."""

import uuid
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from sqlalchemy import Connection, Engine, Table, create_engine, event, exc, inspect, make_url, select
from sqlalchemy.dialects import postgresql, sqlite

from edge.errors import UserError
from edge.fleet import schema
from edge.fleet.migrations import migrate

_EXAMPLES = "write --database as sqlite:///fleet.db or postgresql://user@host/name"


def open_database(text: str) -> tuple[Engine, str]:
    """Creates or upgrades the schema. Also returns the collector's name, under which the broker keeps its session."""
    engine = _engine(text)
    try:
        with engine.begin() as db:
            return engine, _prepare(db)
    except exc.DBAPIError as error:
        place = "/".join(filter(None, [engine.url.host, engine.url.database]))
        raise UserError(f"cannot use the database {place}: {reason_for(error)}") from None


def reason_for(error: exc.DBAPIError) -> str:
    return str(error.orig).strip().partition("\n")[0]


def insert_new(db: Connection, table: Table, rows: Sequence[dict[str, Any]]) -> set[Any]:
    """Returns the keys of the rows that were not there yet."""
    if not rows:
        return set()
    return set(map(tuple, db.execute(_insert(db, table).on_conflict_do_nothing().returning(*table.primary_key), rows)))


def put(db: Connection, table: Table, rows: Sequence[dict[str, Any]], *, if_changed: str | None = None) -> None:
    """With `if_changed`, a row is replaced only if that column differs."""
    _replace(db, table, rows, lambda new: table.c[if_changed] != new[if_changed] if if_changed else None)


def put_if_later(db: Connection, table: Table, rows: Iterable[dict[str, Any]], version: str) -> None:
    """A row is replaced only by one with a later `version`. Null is the earliest."""
    keys = table.primary_key.columns.keys()
    in_order = sorted(rows, key=lambda row: row[version] or "")
    latest = {tuple(row[key] for key in keys): row for row in in_order}
    _replace(
        db, table, list(latest.values()), lambda new: table.c[version].is_(None) | (table.c[version] < new[version])
    )


def _replace(db: Connection, table: Table, rows: Sequence[dict[str, Any]], where: Callable[[Any], Any]) -> None:
    if rows:
        insert = _insert(db, table)
        values = {column.name: insert.excluded[column.name] for column in table.c if not column.primary_key}
        keys = list(table.primary_key)
        db.execute(insert.on_conflict_do_update(index_elements=keys, set_=values, where=where(insert.excluded)), rows)


def _insert(db: Connection, table: Table) -> Any:
    return (sqlite if db.dialect.name == "sqlite" else postgresql).insert(table)


def _engine(text: str) -> Engine:
    try:
        url = make_url(text)
    except exc.ArgumentError, ValueError:
        raise UserError(_EXAMPLES) from None
    if "@" in f"{url.host}":
        raise UserError("percent-encode the @ in the database's password as %40")
    if url.get_backend_name() in ("postgres", "postgresql"):
        # A commit must be on disk before its messages are acknowledged, whatever the server's default.
        options = {"connect_timeout": 10, "tcp_user_timeout": 60_000, "client_encoding": "utf8"}
        engine = create_engine(url.set(drivername="postgresql+psycopg"), connect_args=options, pool_pre_ping=True)
        settings = [
            "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'"
        ]
    elif url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        engine = create_engine(url.set(drivername="sqlite"))
        settings = ["PRAGMA journal_mode=WAL", "PRAGMA synchronous=FULL"]
    else:
        raise UserError(_EXAMPLES)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _record: object) -> None:
        for statement in settings:
            connection.execute(statement)
        connection.commit()

    return engine


def _prepare(db: Connection) -> str:
    tables = set(inspect(db).get_table_names())
    if "collector" not in tables and (taken := tables & set(schema.metadata.tables)):
        raise UserError(f"this database has another program's table, {min(taken)}; give the collector one of its own")
    schema.collector.create(db, checkfirst=True)  # First, so that a kill part of the way leaves tables known as ours.
    own = db.execute(select(schema.collector)).first()
    if own and own.version > schema.VERSION:
        raise UserError(f"this database has schema {own.version}, from a newer release; upgrade interceptor-monitor")
    if own and own.version < schema.VERSION:
        migrate(db)
    schema.metadata.create_all(db)
    name = own.name if own else uuid.uuid4().hex[:12]
    if not own:
        db.execute(schema.collector.insert(), {"version": schema.VERSION, "name": name})
    return str(name)
