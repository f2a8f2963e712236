"""Each reading's arrival, numbered events, a camera's row for each site that it has had, and amendments."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for name, kind in (("unrecognised", sa.Float), ("arrived_at", sa.Float), ("boot", sa.Text), ("uptime", sa.Float)):
        op.add_column("readings", sa.Column(name, kind))
    op.drop_index("readings_by_camera")
    op.create_index("readings_by_camera", "readings", ["site", "camera", "captured_at", "time_sure", "coverage"])

    op.add_column("outbox", sa.Column("site", sa.Text, nullable=False, server_default=""))
    op.execute("UPDATE outbox SET site = coalesce((SELECT site FROM readings WHERE n = outbox.reading), '')")
    op.drop_index("outbox_by_camera")
    op.create_index("outbox_by_camera", "outbox", ["site", "camera", "n"])

    op.add_column("events", sa.Column("box", sa.Text))
    op.add_column("events", sa.Column("seq", sa.Integer))
    op.create_index("events_by_seq", "events", ["camera", "box", "seq"])
    op.create_table(
        "past_events",
        sa.Column("n", sa.Integer, primary_key=True),
        sa.Column("event", sa.Integer, sa.ForeignKey("events.n"), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("past_events_by_event", "past_events", ["event"], unique=True)
    op.add_column("pictures", sa.Column("marks", sa.LargeBinary))
    op.execute("""
        UPDATE pictures SET marks = (SELECT marks FROM cameras WHERE latest_good = pictures.reading)
        WHERE reading IN (SELECT latest_good FROM cameras)""")
    op.execute("""
        UPDATE pictures SET marks = events.marks FROM events
        WHERE events.picture = pictures.path AND pictures.marks IS NULL""")
    _key_cameras_by_site()
    _make_room_for_the_crew()
    _make_room_for_amendments()


def _make_room_for_the_crew() -> None:
    op.create_table(
        "extractions",
        sa.Column("id", sa.Text, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("site", "camera", "at", "note", "changed_at")),
        sa.Column("kg", sa.Float),
        sa.Column("event_id", sa.Text),
        *(sa.Column(name, sa.Boolean, nullable=False) for name in ("emptied", "deleted")),
    )
    op.create_index("extractions_by_time", "extractions", ["site", "camera", "at"])
    op.create_table(
        "targets",
        sa.Column("target", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("kinds", sa.Text, nullable=False),
        sa.Column("since", sa.Double, nullable=False),
        sa.Column("summarised_on", sa.Text),
    )
    op.create_table(
        "calls",
        sa.Column("target", sa.Integer, primary_key=True, autoincrement=False),
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("site", "event_id")),
        *(sa.Column(name, sa.Text) for name in ("camera", "kind", "at", "reading_id")),
        sa.Column("queued_at", sa.Double, nullable=False),
        sa.Column("sent_at", sa.Double),
    )
    op.create_index("calls_by_time", "calls", ["target", "sent_at"])


def _make_room_for_amendments() -> None:
    to_judge, unsent = sa.text("time_sure AND box != 'import'"), sa.text("queued IS NOT NULL")
    op.add_column("readings", sa.Column("remeasured_at", sa.Text))
    op.create_index("readings_to_judge", "readings", ["site", "camera", "captured_at"], sqlite_where=to_judge)
    op.create_table(
        "earlier_figures",
        sa.Column("reading", sa.Integer, sa.ForeignKey("readings.n"), primary_key=True),
        sa.Column("replaced_at", sa.Text, primary_key=True),
        *(sa.Column(name, sa.Text) for name in ("status", "detail", "model", "variant", "geometry", "device")),
        *(sa.Column(name, sa.Float) for name in ("coverage", "in_system_m2", "barrier_visible", "unrecognised")),
        *(sa.Column(name, sa.Integer) for name in ("in_system_px", "out_system_px", "width", "height")),
    )
    op.create_table(
        "geometries", sa.Column("digest", sa.Text, primary_key=True), sa.Column("config_keys", sa.Text, nullable=False)
    )
    op.create_table(
        "amendments",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("site", "camera")),
        sa.Column("seq", sa.Integer, primary_key=True),
        sa.Column("queued", sa.Integer),
        sa.Column("reading", sa.Integer, sa.ForeignKey("readings.n")),
        sa.Column("extraction", sa.Text, sa.ForeignKey("extractions.id")),
    )
    op.create_index("amendments_unsent", "amendments", ["site", "camera", "queued"], sqlite_where=unsent)
    op.create_index("amendments_by_place", "amendments", ["queued"], sqlite_where=unsent)


def _key_cameras_by_site() -> None:
    op.rename_table("cameras", "old_cameras")
    op.create_table(
        "cameras",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("site", "name")),
        *(sa.Column(name, sa.Integer, nullable=False, server_default="0") for name in ("seq", "event_seq")),
        *(
            sa.Column(name, sa.Integer, sa.ForeignKey("readings.n"))
            for name in ("latest", "latest_good", "last_upload")
        ),
        sa.Column("memory", sa.Text),
        sa.Column("amendment_seq", sa.Integer, nullable=False, server_default="0"),
    )
    # The old row goes to the site of its newest reading. A camera with no reading may still have an alarm.
    op.execute("""
        INSERT INTO cameras (site, name, seq, latest, latest_good, memory)
        SELECT * FROM (
            SELECT coalesce(newest.site, (SELECT site FROM events WHERE camera = names.name ORDER BY n DESC)) AS site,
                names.name, coalesce(old.seq, 0), newest.n, good.n,
                json_object(
                    'alarms', json(coalesce(iif(json_valid(alarms), alarms, NULL), '[]')),
                    'arrivals', json(coalesce(iif(json_valid(arrivals), arrivals, NULL), '[]')),
                    'judged_id', newest.id,
                    'judged_at', coalesce(round((julianday(newest.captured_at) - 2440587.5) * 86400, 3), 0)
                )
            FROM (SELECT name FROM old_cameras UNION SELECT camera FROM outlooks) AS names
            LEFT JOIN old_cameras AS old USING (name)
            LEFT JOIN outlooks ON outlooks.camera = names.name
            LEFT JOIN readings AS newest ON newest.n = old.latest
            LEFT JOIN readings AS good ON good.n = old.latest_good AND good.site = newest.site
        ) WHERE site IS NOT NULL""")
    op.execute("INSERT OR IGNORE INTO cameras (site, name) SELECT DISTINCT site, camera FROM readings")
    # Where the site was renamed, one `box` counted on across both.
    op.execute("UPDATE cameras SET seq = coalesce((SELECT seq FROM old_cameras WHERE name = cameras.name), 0)")
    op.drop_table("old_cameras")
    op.drop_table("outlooks")
