"""What a verdict needs as proof."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("readings", sa.Column("unrecognised", sa.Float))
