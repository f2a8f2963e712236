"""A box's own database, as the dashboard's source."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import date, datetime

from flask import Blueprint
from sqlalchemy import Connection

from edge.assess.state import state_of
from edge.config.reloading import WatchedConfig
from edge.config.units import DAY, HOUR
from edge.publish.payloads import Health
from edge.publish.picture import STRIP_PX, render
from edge.reading import Extraction
from edge.store import extractions, history, pictures, schema
from edge.store.beside import SideWriter
from edge.store.cameras import load_history
from edge.store.clock import load_clock
from edge.store.database import DATABASE, empty_database, needs_upgrade, read_only
from edge.store.held import HeldReadings
from edge.store.store import Store
from edge.store.summaries import Records
from edge.web.card import Card
from edge.web.editor import editor
from edge.web.source import LatestPicture

_PICTURE_PX = 960


class BoxSource:
    """Reads beside the daemon, or without one."""

    def __init__(
        self, watched: WatchedConfig, health: Callable[[], Health] | None = None, held: HeldReadings | None = None
    ) -> None:
        """`health` and `held` are the daemon's, if one is running in this process."""
        self.watched = watched
        self._health = health
        self._held = held or HeldReadings()
        self._data_dir = watched.current().data_dir

    @classmethod
    def upgraded(cls, watched: WatchedConfig) -> BoxSource:
        """For a command that may be the first to open a database from an earlier release."""
        config = watched.current()
        if needs_upgrade(config.data_dir):
            Store(config.data_dir, config.site, config.storage).close()
        return cls(watched)

    def records(self, site: str, camera: str) -> Records:
        return Records(self._connect, schema.metadata, site, camera)

    def cards(self, only: tuple[str, str] | None = None) -> list[Card]:
        config = self.watched.current()
        cameras = [camera for camera in config.cameras if only in (None, (config.site, camera.name))]
        with self._connect() as db:
            histories = [load_history(db, config.site, camera.name) for camera in cameras]
            now = load_clock(db).now()
        return [
            Card(state_of(self._held.added_to(found, camera.name), config.site, camera, now), now.wall)
            for camera, found in zip(cameras, histories, strict=True)
        ]

    def notes(self) -> list[str]:
        return list(self._health().warnings) if self._health else list(filter(None, [self.watched.warning]))

    def own_pages(self) -> list[Blueprint]:
        return [editor(self.watched, self._newest_jpeg)]

    def geometry(self, site: str, camera: str) -> str | None:
        geometry = self.watched.current().camera(camera).geometry
        return geometry.digest if geometry else None

    def latest_picture(self, site: str, camera: str, since: str | None = None) -> LatestPicture | None:
        with self._connect() as db:
            found = _most_telling_picture(db, site, camera)
        if not (found and self._is_kept(found)) or found.captured_at < (since or ""):
            return None
        return LatestPicture(found.captured_at, f"{found.reading_id}-{found.remeasured_at}", found.reading_id)

    def save_extractions(self, entries: Sequence[Extraction]) -> None:
        with closing(SideWriter(self.watched.current())) as writer, writer.transaction() as db:
            extractions.save(db, entries)

    def daily_pictures(self, card: Card, start: float, end: float) -> list[tuple[date, bytes]]:
        noons = [start + DAY * (n + 0.5) for n in range(round((end - start) / DAY))]
        with self._connect() as db:
            found = {
                noon: pictures.nearest(db, card.state.site, card.state.camera, noon, DAY / 2 - HOUR) for noon in noons
            }
        small = {noon: render(self._data_dir, own, STRIP_PX, region_only=True) for noon, own in found.items() if own}
        return [(datetime.fromtimestamp(noon, card.zone).date(), jpeg) for noon, jpeg in small.items() if jpeg]

    def has_picture(self, site: str, camera: str, reading_id: str) -> bool:
        with self._connect() as db:
            found = pictures.of_reading(db, reading_id)
        return found is not None and self._is_kept(found)

    def picture(self, site: str, camera: str, reading_id: str | None = None, *, plain: bool = False) -> bytes | None:
        with self._connect() as db:
            found = pictures.of_reading(db, reading_id) if reading_id else _most_telling_picture(db, site, camera)
        return render(self._data_dir, found._replace(marks=None) if plain else found, _PICTURE_PX) if found else None

    def _is_kept(self, picture: pictures.Marked) -> bool:
        return (self._data_dir / picture.path).exists()

    def _newest_jpeg(self, camera: str) -> bytes | None:
        """As the camera gave it."""
        with self._connect() as db:
            picture = pictures.of_latest(db, self.watched.current().site, camera)
        path = self._data_dir / picture.path if picture else None
        return path.read_bytes() if path and path.exists() else None

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        # A new site's region may be drawn before anything has run.
        has_run = (self._data_dir / DATABASE).exists()
        with read_only(self._data_dir, schema.REVISION) if has_run else empty_database() as db:
            yield db


def _most_telling_picture(db: Connection, site: str, camera: str) -> pictures.Marked | None:
    """A refused frame shows what is wrong. At night the last measured one says more."""
    latest = history.latest(db, site, camera)
    newest, measured = (pictures.of_latest(db, site, camera, good=good) for good in (False, True))
    return newest if newest and latest and (latest.status not in ("ok", "dark") or not measured) else measured
