"""The collector's tables, in SQLite or PostgreSQL."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Dialect,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    false,
)

from edge.reading import EVENT_FIELDS, EXTRACTION_FIELDS, FIELDS, format_time
from edge.store import schema as box
from edge.store.calls import CallQueue

VERSION = 2


class Time(TypeDecorator[str]):
    """RFC 3339 text to the code, and in SQLite. PostgreSQL keeps a real timestamp, which Grafana needs."""

    impl, cache_ok = Text().with_variant(DateTime(timezone=True), "postgresql"), True

    def process_result_value(self, value: Any, dialect: Dialect) -> str | None:
        return value if value is None or isinstance(value, str) else format_time(value.timestamp())


def _like(table: Table, names: tuple[str, ...]) -> list[Column[Any]]:
    """A box's columns, in types as wide as SQLite's. The key holds the site, so none can use up another's `id`."""
    wide: dict[type, Any] = {int: BigInteger, float: Double, str: Text, bool: Boolean}
    return [
        Column(
            name,
            Time
            if name in ("at", "captured_at", "remeasured_at", "changed_at")
            else wide[table.c[name].type.python_type],
            nullable=table.c[name].nullable,
            primary_key=name in ("id", "site"),
        )
        for name in names
    ]


metadata = MetaData()

collector = Table(
    "collector", metadata, Column("version", Integer, nullable=False), Column("name", Text, nullable=False)
)

readings = Table(
    "readings",
    metadata,
    *_like(box.readings, FIELDS),
    Index("readings_by_camera", "site", "camera", "captured_at", "time_sure", "coverage"),
)

events = Table("events", metadata, *_like(box.events, EVENT_FIELDS), Index("events_by_time", "site", "camera", "at"))

extractions = Table(
    "extractions",
    metadata,
    *_like(box.extractions, EXTRACTION_FIELDS),
    Index("extractions_by_time", "site", "camera", "at"),
)

daily_pictures = Table(
    "daily_pictures",
    metadata,
    *(Column(name, Text, primary_key=True) for name in ("site", "camera", "day")),
    Column("at", Double, nullable=False),
    Column("jpeg", LargeBinary, nullable=False),
)

latest = Table(
    "latest",
    metadata,
    Column("site", Text, primary_key=True),
    Column("camera", Text, primary_key=True),  # Empty for `status` and `health`.
    Column("leaf", Text, primary_key=True),
    Column("payload", LargeBinary, nullable=False),  # Empty once it has been cleared on the broker.
    Column("heard_at", Double, nullable=False),  # When this very payload first came.
    Column("replayed", Boolean, nullable=False, server_default=false()),  # It came as a retained message.
)
"""The last message on each retained topic."""


def _streams(name: str) -> Table:
    return Table(
        name,
        metadata,
        Column("site", Text, primary_key=True),
        Column("camera", Text, primary_key=True),
        Column("box", Text, primary_key=True),
        Column("highest", BigInteger, nullable=False),
        Column("gaps", Text, nullable=False),  # JSON
        Column("ask_at", Double),
        Column("asked", Integer, nullable=False),
        Column("first_at", Double),
        Column("last_at", Double),
        Column("first_heard", Double),
        Column("last_heard", Double),
        Index(f"{name}_to_ask", "ask_at"),
    )


streams = _streams("streams")
event_streams = _streams("event_streams")
amendment_streams = _streams("amendment_streams")

sessions = Table(
    "sessions", metadata, Column("client_id", Text, primary_key=True), Column("used_at", Double, nullable=False)
)

call_queue = CallQueue(metadata)

notes = Table(
    "notes",
    metadata,
    *(Column(name, Text, primary_key=True) for name in ("kind", "site", "camera")),
    Column("at", Double, nullable=False),
)

set_aside = Table(
    "set_aside",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("at", Time, nullable=False),
    Column("topic", Text, nullable=False),
    Column("payload", LargeBinary, nullable=False),
    Column("reason", Text, nullable=False),
)
