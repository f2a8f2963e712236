"""A box's own database, as the dashboard's source."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sqlalchemy import ColumnElement, Connection, Table, select

from edge.config.reloading import WatchedConfig
from edge.publish.payloads import Health
from edge.publish.picture import render
from edge.publish.state import current_state
from edge.reading import parse_time
from edge.store import history, outlooks, pictures, schema
from edge.store.database import DATABASE, connect, read_only
from edge.web.card import Card

_PICTURE_PX = 960


class BoxSource:
    readings, events = schema.readings, schema.events

    def __init__(self, watched: WatchedConfig, health: Callable[[], Health] | None = None) -> None:
        """`health` is the daemon's, if one is running in this process."""
        self.watched, self._health, self._data_dir = watched, health, watched.current().data_dir

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        if (self._data_dir / DATABASE).exists():
            with read_only(self._data_dir, schema.REVISION) as db:
                yield db
        else:  # A new site, whose region may be drawn before anything has run.
            engine = connect(None)
            with engine.begin() as db:
                schema.metadata.create_all(db)
                yield db
            engine.dispose()

    def of_camera(self, table: Table, site: str, camera: str) -> ColumnElement[bool]:
        return table.c.camera == camera  # Its history stays its own if the site is renamed.

    def cards(self, only: tuple[str, str] | None = None) -> list[Card]:
        config, now, found = self.watched.current(), time.time(), []
        with self.connect() as db:
            for camera in (camera for camera in config.cameras if only in (None, (config.site, camera.name))):
                latest = history.latest(db, camera.name)
                since = parse_time(latest.captured_at) if latest and latest.time_sure else now
                found.append(Card(current_state(db, config.site, camera, since), now))
        return found

    def notes(self) -> list[str]:
        return list(self._health().warnings) if self._health else list(filter(None, [self.watched.warning]))

    def picture_tag(self, site: str, camera: str) -> str | None:
        picture = self._latest_picture(camera)
        return picture.path.rpartition("/")[2] if picture and (self._data_dir / picture.path).exists() else None

    def picture(self, site: str, camera: str, event_id: str | None = None) -> bytes | None:
        picture = self._event_picture(camera, event_id) if event_id else self._latest_picture(camera)
        return render(self._data_dir, picture, _PICTURE_PX) if picture else None

    def newest_jpeg(self, camera: str) -> bytes | None:
        """As the camera gave it."""
        with self.connect() as db:
            path = pictures.of_latest(db, camera)
        return (self._data_dir / path).read_bytes() if path and (self._data_dir / path).exists() else None

    def _latest_picture(self, camera: str) -> pictures.Marked | None:
        """A refused frame shows what is wrong. At night the last measured one says more."""
        with self.connect() as db:
            latest, newest = history.latest(db, camera), pictures.of_latest(db, camera)
            measured = outlooks.last_measured(db, camera)
        if newest and latest and (latest.status not in ("ok", "dark") or not measured):
            return pictures.Marked(newest)
        return measured

    def _event_picture(self, camera: str, event_id: str) -> pictures.Marked | None:
        table = schema.events
        with self.connect() as db:
            query = select(table.c.picture, table.c.marks).where(table.c.camera == camera, table.c.id == event_id)
            row = db.execute(query).first()
        return pictures.Marked(*row) if row and row.picture else None
