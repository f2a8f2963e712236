"""Writing to a box's database beside its daemon, which notices and sends what is new."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from sqlalchemy import Connection, Engine, exc

from edge.config.schema import Config
from edge.errors import UserError
from edge.store.claim import InUse
from edge.store.clock import load_clock
from edge.store.database import DATABASE, connect, revision
from edge.store.identity import last_row, mark_high_water
from edge.store.schema import REVISION
from edge.store.store import Store

_PATIENCE_SECONDS = 60


class SideWriter:
    """For one thread. The daemon waits for each transaction, so keep them short."""

    def __init__(self, config: Config) -> None:
        self._data_dir = config.data_dir
        path = config.data_dir / DATABASE
        if path.exists() and path.stat().st_uid != os.geteuid():  # The daemon could not prune what we keep.
            raise UserError(f"{path} belongs to another user; run this command as the user that runs the daemon")
        with suppress(InUse):  # With no daemon, nobody else makes the database, upgrades it, or sees that it is a copy.
            Store(config.data_dir, config.site, config.storage).close()
        self._engine = connect(path, patience=_PATIENCE_SECONDS)
        self._reader = connect(path, read_only=True, patience=_PATIENCE_SECONDS)
        with self.transaction() as db:
            if revision(db) != REVISION:
                raise UserError("the daemon is of an earlier release; restart it first")
            self.clock = load_clock(db)

    def transaction(self) -> AbstractContextManager[Connection]:
        """Raises UserError, and then nothing of it was stored."""
        return self._begin(self._engine)

    def look(self) -> AbstractContextManager[Connection]:
        """For reading, which nobody waits for."""
        return self._begin(self._reader)

    def close(self) -> None:
        with suppress(UserError), self.transaction() as db:
            mark_high_water(self._data_dir, last_row(db))
        self._engine.dispose()
        self._reader.dispose()

    @contextmanager
    def _begin(self, engine: Engine) -> Iterator[Connection]:
        try:
            with engine.begin() as db:
                yield db
        except (exc.DBAPIError, sqlite3.Error) as error:
            raise UserError(f"cannot store in {self._data_dir}: {getattr(error, 'orig', error)}") from None
