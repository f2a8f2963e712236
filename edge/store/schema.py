"""The tables. A change here needs a migration, and REVISION moved on to it."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    text,
)

from edge.reading import FIGURES, IMPORTED
from edge.store.calls import CallQueue

REVISION = "0003"
TO_JUDGE = f"time_sure AND box != '{IMPORTED}'"
"""The readings that the trend and the alarms go by."""

metadata = MetaData()

readings = Table(
    "readings",
    metadata,
    Column("n", Integer, primary_key=True),
    Column("id", Text, nullable=False),
    Column("seq", Integer, nullable=False),
    Column("site", Text, nullable=False),
    Column("camera", Text, nullable=False),
    Column("box", Text, nullable=False),
    Column("captured_at", Text, nullable=False),
    Column("time_sure", Boolean, nullable=False),
    Column("status", Text, nullable=False),
    Column("detail", Text),
    Column("coverage", Float),
    Column("in_system_px", Integer),
    Column("out_system_px", Integer),
    Column("width", Integer),
    Column("height", Integer),
    Column("in_system_m2", Float),
    Column("barrier_visible", Float),
    Column("model", Text),
    Column("variant", Text),
    Column("geometry", Text),
    Column("device", Text),
    Column("file", Text),
    Column("unrecognised", Float),
    Column("remeasured_at", Text),
    Column("arrived_at", Float),  # These three are a `Timing`.
    Column("boot", Text),
    Column("uptime", Float),
    Index("readings_by_id", "id", unique=True),
    Index("readings_by_seq", "camera", "box", "seq", unique=True),
    Index("readings_by_time", "captured_at"),
    Index("readings_by_camera", "site", "camera", "captured_at", "time_sure", "coverage"),  # Charts read only this.
    Index("readings_to_judge", "site", "camera", "captured_at", sqlite_where=text(TO_JUDGE)),
    sqlite_autoincrement=True,
)

earlier_figures = Table(
    "earlier_figures",
    metadata,
    Column("reading", Integer, ForeignKey("readings.n"), primary_key=True),
    Column("replaced_at", Text, primary_key=True),
    *(Column(name, readings.c[name].type) for name in FIGURES),
)
"""What `remeasure` has replaced."""

geometries = Table(
    "geometries",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("config_keys", Text, nullable=False),  # JSON
)
"""What each reading's `geometry` stands for."""

extractions = Table(
    "extractions",
    metadata,
    Column("id", Text, primary_key=True),
    *(Column(name, Text, nullable=False) for name in ("site", "camera", "at", "note", "changed_at")),
    Column("kg", Float),
    Column("event_id", Text),
    *(Column(name, Boolean, nullable=False) for name in ("emptied", "deleted")),
    Index("extractions_by_time", "site", "camera", "at"),
)

amendments = Table(
    "amendments",
    metadata,
    Column("site", Text, primary_key=True),
    Column("camera", Text, primary_key=True),
    Column("seq", Integer, primary_key=True),
    Column("queued", Integer),  # Its place in the order of sending. Null once the broker has acknowledged it.
    Column("reading", Integer, ForeignKey("readings.n")),
    Column("extraction", Text, ForeignKey("extractions.id")),
    Index("amendments_unsent", "site", "camera", "queued", sqlite_where=text("queued IS NOT NULL")),
    Index("amendments_by_place", "queued", sqlite_where=text("queued IS NOT NULL")),
)

outbox = Table(
    "outbox",
    metadata,
    Column("n", Integer, primary_key=True),
    Column("camera", Text, nullable=False),
    Column("reading", Integer, ForeignKey("readings.n"), nullable=False),
    # For a picture that came while the clock was unsure: when, in seconds since that boot.
    Column("boot", Text),
    Column("uptime", Float),
    Column("site", Text, nullable=False),
    Index("outbox_by_camera", "site", "camera", "n"),
    Index("outbox_by_reading", "reading", unique=True),
    Index("outbox_by_boot", "boot", sqlite_where=text("boot IS NOT NULL")),
    sqlite_autoincrement=True,
)
"""What the broker has not acknowledged yet. A row is deleted when it has."""

events = Table(
    "events",
    metadata,
    Column("n", Integer, primary_key=True),
    Column("id", Text, nullable=False),
    Column("site", Text, nullable=False),
    Column("camera", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("raised", Boolean, nullable=False),
    Column("at", Text, nullable=False),
    Column("reading_id", Text),
    Column("sent", Boolean, nullable=False),  # Until the broker has acknowledged it, it is in the outbox.
    Column("picture", Text),
    Column("marks", LargeBinary),
    Column("box", Text),
    Column("seq", Integer),
    Index("events_by_seq", "camera", "box", "seq"),
    Index("events_by_time", "camera", "at"),
    Index("events_unsent", "sent", "camera"),
    sqlite_autoincrement=True,
)

past_events = Table(
    "past_events",
    metadata,
    Column("n", Integer, primary_key=True),
    Column("event", Integer, ForeignKey("events.n"), nullable=False),
    Index("past_events_by_event", "event", unique=True),
    sqlite_autoincrement=True,
)
"""Events that were asked for again, and that the broker has not acknowledged yet."""

levels = Table(
    "levels",
    metadata,
    Column("topic", Text, primary_key=True),
    Column("at", Float, primary_key=True),
    Column("metres", Float, nullable=False),
)

cameras = Table(
    "cameras",
    metadata,
    Column("site", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("seq", Integer, nullable=False, server_default="0"),
    Column("event_seq", Integer, nullable=False, server_default="0"),
    Column("latest", Integer, ForeignKey("readings.n")),
    Column("latest_good", Integer, ForeignKey("readings.n")),
    Column("last_upload", Integer, ForeignKey("readings.n")),
    Column("memory", Text),  # The assessor's, as JSON.
    Column("amendment_seq", Integer, nullable=False, server_default="0"),  # It counts on when `box` changes.
)

pictures = Table(
    "pictures",
    metadata,
    Column("reading", Integer, ForeignKey("readings.n"), primary_key=True),
    Column("path", Text, nullable=False),
    Column("kept_at", Float),  # In steady time. Null until the clock is sure, and a year ahead for an event's.
    Column("marks", LargeBinary),  # Its overlay.
    Index("pictures_by_age", "kept_at"),
)

uploads = Table(
    "uploads",
    metadata,
    Column("camera", Text, primary_key=True),
    Column("path", LargeBinary, primary_key=True),  # Bytes, since a file's name need not be valid text.
    Column("size", BigInteger, nullable=False),
    Column("mtime_ns", BigInteger, nullable=False),
    Column("state", Text, nullable=False),
    Column("since", Float, nullable=False),
    sqlite_with_rowid=False,
)

call_queue = CallQueue(metadata)

facts = Table(
    "facts",
    metadata,
    Column("key", Text, primary_key=True),
    Column("value", Text, nullable=False),  # JSON
)
