"""The owner of a `data_dir`."""

import logging
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from sqlalchemy import Connection, exc

from edge.capture.dropfolder import KnownFolder, Upload
from edge.config.schema import StorageConfig
from edge.errors import UserError
from edge.reading import Reading
from edge.store import cameras, outbox, pictures, uploads
from edge.store.claim import claim
from edge.store.clock import load_clock, save_clock
from edge.store.database import DATABASE, connect, is_damage, migrate, recall, remember
from edge.store.held import Held, HeldReadings
from edge.store.history import is_stored
from edge.store.identity import identify, last_row, mark_high_water
from edge.store.journal import Extras, append
from edge.store.reserve import keep_reserve, spend_reserve_if_full
from edge.store.salvage import finish_salvage, salvage
from edge.system.clock import Moment

log = logging.getLogger(__name__)

_KEEP_CLOCK_SECONDS = 3600


class StoreError(Exception):
    """Nothing was stored. Trying again later may work."""


class Store:
    """Owns the database and the kept pictures. Any thread may call it, and no second daemon can open it."""

    def __init__(self, data_dir: Path, site: str, rules: StorageConfig) -> None:
        self.data_dir = data_dir
        self.site = site
        self.held = HeldReadings()
        self._rules = rules
        self._lock = threading.RLock()
        self._picture_problem: str | None = None
        try:
            self._claim = claim(data_dir)
            spend_reserve_if_full(data_dir)
            finish_salvage(data_dir)
            self._engine = connect(data_dir / DATABASE)
            try:
                self._prepare()
            except (exc.DBAPIError, sqlite3.Error) as error:
                if not is_damage(error):
                    raise
                self._recover()
        except (OSError, exc.DBAPIError, sqlite3.Error) as error:
            raise UserError(f"cannot store readings in data_dir {data_dir}: {_reason(error)}") from None
        with self.transaction() as db:
            self.clock = load_clock(db)
            self._others_commits = _commits_by_others(db)
        self._clock_saved: Moment | None = None

    def close(self) -> None:
        with self._lock:
            self._engine.dispose()
            self._claim.close()

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """Raises StoreError. A damaged file has been replaced by then, so that the next try can work."""
        with self._lock:
            try:
                with self._engine.begin() as db:
                    yield db
            except (exc.DatabaseError, sqlite3.Error) as error:
                if is_damage(error):
                    with suppress(OSError, exc.DBAPIError, sqlite3.Error):
                        self._recover()
                raise StoreError(_reason(error)) from error

    def add(
        self,
        reading: Reading,
        extras: Extras = Extras(),  # noqa: B008 (it is a tuple)
        upload: Upload | None = None,
        then: Callable[[Connection], None] | None = None,
    ) -> Reading | None:
        """Commit a reading, its outbox row, its upload and what `then` writes, together. None if it is a repeat."""
        now = self.clock.now()
        if not (extras.jpeg and self._rules.keep_pictures and self._has_room(len(extras.jpeg))):
            extras = extras._replace(jpeg=None, marks=None)
        with self.transaction() as db:
            uploads.note(db, reading.camera, [upload] if upload else [])
            if is_stored(db, reading.id):
                return None
            save_clock(db, self.clock)
            reading, row = append(db, reading, self.box, extras, now)
            outbox.enqueue(db, reading, row, extras.undated)
            if then:
                then(db)
        mark_high_water(self.data_dir, row + max(len(self.held.all) - 1, 0))
        # After the commit, so that a kill cannot leave a file that pruning does not know of.
        if extras.jpeg:
            try:
                pictures.write_picture(self.data_dir / pictures.picture_path(reading), extras.jpeg)
            except OSError as error:
                self._picture_problem = f"pictures are not kept: {error.strerror}"
        return reading

    def hold(self, reading: Reading, extras: Extras) -> None:
        """Number a live reading that could not be added. Those held must then be added first, and in order."""
        seq = row = 0
        with suppress(StoreError), self.transaction() as db:
            seq, row = cameras.get(db, reading.site, reading.camera, "seq")[0] or 0, last_row(db)
        seq = max((held.reading.seq for held in self.held.of_camera(reading.camera)), default=seq)
        self.held.all.append(Held(replace(reading, seq=seq + 1, box=self.box), extras._replace(jpeg=None, marks=None)))
        # If the process ends first, the database is behind this mark, and takes a new `box` rather than reuse a `seq`.
        mark_high_water(self.data_dir, row + len(self.held.all))

    def skip_if_stored(self, reading_ids: Iterable[str], camera: str, upload: Upload) -> bool:
        """Note an upload that has come again, and say whether it has. It has an `id` for each site."""
        with self.transaction() as db:
            if stored := any(is_stored(db, reading_id) for reading_id in reading_ids):
                uploads.note(db, camera, [upload])
            return stored

    def uploads(self, camera: str) -> dict[str, Upload]:
        with self.transaction() as db:
            return uploads.known(db, camera)

    def note_uploads(self, camera: str, changed: list[Upload], gone: list[str]) -> None:
        with self.transaction() as db:
            uploads.note(db, camera, changed)
            uploads.forget(db, camera, gone)

    def folder(self, camera: str) -> KnownFolder | None:
        with self.transaction() as db:
            known = recall(db, f"folder of {camera}")
        return KnownFolder(*known) if known else None

    def note_folder(self, camera: str, folder: KnownFolder) -> None:
        with self.transaction() as db:
            remember(db, f"folder of {camera}", folder)

    def was_amended(self) -> bool:
        """Whether a `SideWriter` has committed anything since the last call."""
        with self.transaction() as db:
            before, self._others_commits = self._others_commits, _commits_by_others(db)
        return before != self._others_commits

    def keep_clock(self) -> None:
        """The next run tells a jump by this, however long the cameras have been silent."""
        now, saved = self.clock.now(), self._clock_saved
        if not saved or saved.sure != now.sure or now.uptime - saved.uptime > _KEEP_CLOCK_SECONDS:
            with self.transaction() as db:
                save_clock(db, self.clock)
            self._clock_saved = now

    def prune(self) -> None:
        keep_reserve(self.data_dir)
        more = True
        while more:  # The lock is let go between batches, so that a reading never waits for long.
            with self.transaction() as db:
                more = pictures.prune(db, self.data_dir, self._rules, self.clock.now())

    @property
    def warnings(self) -> list[str]:
        damaged = sorted(path.name for path in self.data_dir.glob("damaged-*"))
        texts = [f"a damaged database was set aside in {name}; delete that to clear this" for name in damaged]
        return [*texts[:3], *filter(None, [self._picture_problem])]

    def _prepare(self) -> None:
        with self._engine.begin() as db:
            migrate(db)
            self.box = identify(db, self.data_dir, self.site)
            self.earlier_sites = cameras.sites(db) - {self.site}
            row = last_row(db)
        mark_high_water(self.data_dir, row)

    def _recover(self) -> None:
        self._engine.dispose()
        aside = salvage(self.data_dir)
        log.error("the database was damaged: it is now in %s, and what could be read was kept", aside)
        self._prepare()

    def _has_room(self, needed: int) -> bool:
        if pictures.free_bytes(self.data_dir) < self._rules.min_free:
            self.prune()
        room = pictures.free_bytes(self.data_dir) >= max(self._rules.min_free, needed)
        self._picture_problem = None if room else "free disk is under min_free, so pictures are not kept"
        return room


def _commits_by_others(db: Connection) -> object:
    return db.exec_driver_sql("PRAGMA data_version").scalar()


def _reason(error: Exception) -> str:
    if isinstance(error, OSError):
        return str(error.strerror)
    return str(error.orig if isinstance(error, exc.DBAPIError) else error)
