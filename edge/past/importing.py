"""`interceptor import`: an archive into a camera's history."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from edge.capture.shot import Shot
from edge.config.schema import CameraConfig, Config
from edge.errors import UserError
from edge.model_cache import ModelCache
from edge.past.archive import ArchivedPicture
from edge.past.batches import in_batches
from edge.pipeline import Outcome, Pipeline
from edge.store import history, levels, past, pictures
from edge.store.beside import SideWriter

log = logging.getLogger(__name__)

_SPARE_BYTES = 100 * 10**6
_NAMED = 10
"""Skipped pictures that are named one by one."""


@dataclass
class Imported:
    """How many pictures came to what."""

    statuses: Counter[str] = field(default_factory=Counter)
    stored_before: int = 0
    skipped: int = 0
    without_room: int = 0
    """Measured and stored, but with no picture kept."""


class Importer:
    """Measures pictures as `analyze` does, and stores each one once."""

    def __init__(self, config: Config, camera: CameraConfig, writer: SideWriter) -> None:
        self._config = config
        self._camera = camera
        self._writer = writer
        self._pipeline = Pipeline(config, (camera,), models=ModelCache(config, many=True))
        self.result = Imported()

    def run(self, archive: Iterable[ArchivedPicture], advance: Callable[[], object]) -> None:
        """`advance` is called for each picture."""
        outcomes = self._pipeline.read_many(self._camera, self._new_shots(archive, advance))
        for batch in in_batches(map(self._keep_picture, outcomes)):
            with self._writer.transaction() as db:
                history.note_geometry(db, self._camera.geometry)
                added = past.add_imported(db, self._config.site, self._camera.name, batch, self._writer.clock.now())
            self.result.statuses.update(own.reading.status for own in added)
            self.result.stored_before += len(batch) - len(added)

    def _new_shots(self, archive: Iterable[ArchivedPicture], advance: Callable[[], object]) -> Iterator[Shot]:
        for picture in archive:
            advance()
            if picture.problem:
                self.result.skipped += 1
                if self.result.skipped <= _NAMED:
                    log.warning("skipping %s: %s", picture.name, picture.problem)
                continue
            ids, gauge = picture.ids(self._config.site, self._camera.name), self._camera.level
            with self._writer.look() as db:
                is_stored = past.any_stored(db, ids)
                level = levels.nearest(db, gauge, picture.taken) if gauge else None
            self.result.stored_before += is_stored
            if not is_stored:
                yield Shot(ids[0], picture.taken, True, picture.data, file=picture.name, level=level)

    def _keep_picture(self, outcome: Outcome) -> past.Measured:
        """Before its reading's commit, since a run that is taken up again writes the same file."""
        reading, rules, data_dir = outcome.reading, self._config.storage, self._config.data_dir
        if reading.status == "error":
            raise UserError(f"measuring {reading.file} failed: {reading.detail}")
        jpeg = outcome.jpeg() if rules.keep_pictures else None
        # The daemon makes room by deleting its oldest pictures, which an archive must not bring about.
        if jpeg and pictures.free_bytes(data_dir) < rules.min_free + len(jpeg) + _SPARE_BYTES:
            self.result.without_room += 1
            jpeg = None
        if jpeg:
            pictures.write_picture(data_dir / pictures.picture_path(reading), jpeg)
        return past.Measured(reading, outcome.marks(), has_picture=bool(jpeg))
