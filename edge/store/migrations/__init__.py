"""Alembic migrations, which the daemon runs at start, in one transaction."""
