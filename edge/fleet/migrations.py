"""Upgrading a collector's database, in one transaction. New tables need no step here: they are made afterwards."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import sqlalchemy as sa

from edge.fleet.schema import VERSION, Time, collector

if TYPE_CHECKING:
    from alembic.operations import Operations


def migrate(db: sa.Connection) -> None:
    from alembic.migration import MigrationContext  # Slow to import, and needed once a release.
    from alembic.operations import Operations

    # Writing first makes other workers wait here, and makes SQLite's driver begin the transaction.
    found = db.scalar(collector.update().values(version=collector.c.version).returning(collector.c.version))
    operations = Operations(MigrationContext.configure(db))
    for version in range((found or VERSION) + 1, VERSION + 1):
        _STEPS[version](operations)
    db.execute(collector.update().values(version=VERSION))


def _to_version_2(operations: Operations) -> None:
    operations.add_column("readings", sa.Column("unrecognised", sa.Double))
    operations.add_column("readings", sa.Column("remeasured_at", Time))
    operations.add_column("events", sa.Column("box", sa.Text))
    operations.add_column("events", sa.Column("seq", sa.BigInteger))
    for name in ("first_heard", "last_heard"):
        operations.add_column("streams", sa.Column(name, sa.Double))
    operations.add_column("latest", sa.Column("replayed", sa.Boolean, nullable=False, server_default=sa.false()))


_STEPS: dict[int, Callable[[Operations], None]] = {2: _to_version_2}
