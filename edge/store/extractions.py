"""What crews took out, in a box's table or a collector's."""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from edge.reading import Extraction, format_time
from edge.store import amendments, schema
from edge.store.summaries import LAST, Records


def save(db: Connection, entries: Sequence[Extraction]) -> None:
    """On a box. A new version takes the place of the old, and goes to the collector."""
    for entry in entries:
        db.execute(schema.extractions.insert().prefix_with("OR REPLACE"), vars(entry))
        amendments.add(db, entry.site, entry.camera, "extraction", [entry.id])


def between(
    records: Records, start: float = 0, end: float = LAST, *, most: int | None = None, with_deleted: bool = False
) -> list[Extraction]:
    """The newest first."""
    table = records.extractions
    query = select(table).where(
        records.rows_of(table), table.c.at >= format_time(start), table.c.at < format_time(min(end, LAST))
    )
    with records.connect() as db:
        rows = db.execute(
            (query if with_deleted else query.where(~table.c.deleted)).order_by(table.c.at.desc()).limit(most)
        )
        return [Extraction(**row) for row in rows.mappings()]


def with_id(records: Records, entry_id: str) -> Extraction | None:
    table = records.extractions
    with records.connect() as db:
        row = db.execute(select(table).where(records.rows_of(table), table.c.id == entry_id)).mappings().first()
    return Extraction(**row) if row else None
