"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "readings",
        sa.Column("n", sa.Integer, primary_key=True),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("seq", sa.Integer, nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("site", "camera", "box", "captured_at")),
        sa.Column("time_sure", sa.Boolean, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("detail", sa.Text),
        sa.Column("coverage", sa.Float),
        *(sa.Column(name, sa.Integer) for name in ("in_system_px", "out_system_px", "width", "height")),
        *(sa.Column(name, sa.Float) for name in ("in_system_m2", "barrier_visible")),
        *(sa.Column(name, sa.Text) for name in ("model", "variant", "geometry", "device", "file")),
        sqlite_autoincrement=True,
    )
    op.create_index("readings_by_id", "readings", ["id"], unique=True)
    op.create_index("readings_by_seq", "readings", ["camera", "box", "seq"], unique=True)
    op.create_index("readings_by_time", "readings", ["captured_at"])
    op.create_table(
        "outbox",
        sa.Column("n", sa.Integer, primary_key=True),
        sa.Column("camera", sa.Text, nullable=False),
        sa.Column("reading", sa.Integer, sa.ForeignKey("readings.n"), nullable=False),
        sa.Column("boot", sa.Text),
        sa.Column("uptime", sa.Float),
        sqlite_autoincrement=True,
    )
    op.create_index("outbox_by_camera", "outbox", ["camera", "n"])
    op.create_index("outbox_by_reading", "outbox", ["reading"], unique=True)
    op.create_index("outbox_by_boot", "outbox", ["boot"], sqlite_where=sa.text("boot IS NOT NULL"))
    op.create_table(
        "cameras",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("seq", sa.Integer, nullable=False),
        *(sa.Column(name, sa.Integer, sa.ForeignKey("readings.n")) for name in ("latest", "latest_good")),
    )
    op.create_table(
        "pictures",
        sa.Column("reading", sa.Integer, sa.ForeignKey("readings.n"), primary_key=True),
        sa.Column("path", sa.Text, nullable=False),
        sa.Column("kept_at", sa.Float),
    )
    op.create_index("pictures_by_age", "pictures", ["kept_at"])
    op.create_table(
        "uploads",
        sa.Column("camera", sa.Text, primary_key=True),
        sa.Column("path", sa.LargeBinary, primary_key=True),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("size", "mtime_ns")),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("since", sa.Float, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table("facts", sa.Column("key", sa.Text, primary_key=True), sa.Column("value", sa.Text, nullable=False))
