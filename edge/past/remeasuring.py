"""`interceptor remeasure`: kept pictures again, with the present model and region."""

from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Literal

from edge.capture.decode import read_picture
from edge.capture.shot import Shot
from edge.checks.memory import CheckerMemory
from edge.config.schema import CameraConfig, Config
from edge.config.standalone import standalone_camera
from edge.errors import UserError
from edge.model_cache import ModelCache
from edge.past.batches import in_batches
from edge.pipeline import Outcome, Pipeline
from edge.reading import Reading, parse_time
from edge.store import history, levels, past
from edge.store.beside import SideWriter

type Fate = Literal["changed", "up to date", "picture lost", "region unknown"]

_AT_ONCE = 200
_TRIED_AS_ANCHOR = 400
"""The newest pictures, among which one shows the present view by day."""
_IN_VIEW = ("ok", "unfamiliar")


class Remeasurer:
    """Goes through one camera's kept pictures, oldest first. What is up to date is skipped, so it can be run again."""

    def __init__(self, config: Config, camera: CameraConfig, writer: SideWriter, models: ModelCache) -> None:
        if lacking := config.lacking(camera):
            raise UserError(f"{camera.name} cannot measure, since the config lacks {', '.join(lacking)}")
        assert camera.geometry
        self._config = config
        self._camera = camera
        self._geometry = camera.geometry
        self._writer = writer
        self._memory = CheckerMemory(config.data_dir)
        self._pipeline = Pipeline(config, (camera,), self._memory, models)
        self._earlier_view = Pipeline(config, (), CheckerMemory(None), models)
        self._basis = models.model(camera).name, camera.geometry.digest
        self.fates: Counter[Fate] = Counter()

    def run(self, since: str, advance: Callable[[], object]) -> None:
        """`advance` is called for each reading that has a picture fit to be measured."""
        self._anchor_present_view()
        for batch in in_batches(self._changes(since, advance)):
            with self._writer.transaction() as db:
                history.note_geometry(db, self._geometry)
                past.replace_figures(db, self._config.site, self._camera.name, batch, self._writer.clock.now())
            self.fates["changed"] += len(batch)

    def _anchor_present_view(self) -> None:
        """A region that is new in the config belongs to the newest pictures, and not to the oldest."""
        with self._writer.look() as db:
            newest = past.fit_pictures(
                db, self._config.site, self._camera.name, "", None, _TRIED_AS_ANCHOR, newest_first=True
            )
        for reading, path in newest:
            if self._memory.checker(self._camera.name, self._geometry).view.references:
                return
            self._pipeline.read(self._camera, self._shot(reading, path))

    def _changes(self, since: str, advance: Callable[[], object]) -> Iterator[past.Measured]:
        in_hand: deque[tuple[Reading, Shot]] = deque()

        def shots() -> Iterator[Shot]:
            for old, path in self._fit_pictures(since):
                advance()
                if (old.model, old.geometry) == self._basis and old.status not in ("error", "moved"):
                    self.fates["up to date"] += 1
                else:
                    in_hand.append((old, self._shot(old, path)))
                    yield in_hand[-1][1]

        for outcome in self._pipeline.read_many(self._camera, shots()):
            old, shot = in_hand.popleft()
            found = self._in_its_own_view(old, shot) if outcome.reading.status == "moved" else outcome
            if found is None:
                self.fates["region unknown"] += 1
            elif found.reading.status == "error":
                raise UserError(f"measuring the picture of {old.captured_at} failed: {found.reading.detail}")
            elif found.reading.status == "corrupt":
                self.fates["picture lost"] += 1
            elif found.reading.status == "frozen" or _is_same(found.reading, old):
                self.fates["up to date"] += 1
            else:
                yield past.Measured(found.reading, found.marks())

    def _in_its_own_view(self, old: Reading, shot: Shot) -> Outcome | None:
        """For a picture that does not show the present view. None if no region is known for the one that it shows."""
        if old.status not in _IN_VIEW or old.model == self._basis[0]:
            return None if old.status == "unconfigured" else Outcome(old)
        with self._writer.look() as db:
            keys = past.geometry_keys(db, old.geometry)
        if keys is None:
            return None
        camera = self._camera.with_view_of(standalone_camera(**keys))
        outcome = self._earlier_view.read(camera, shot)
        if outcome.reading.status == "moved":  # It was in view in its own time, so the view was accepted anew there.
            self._earlier_view = Pipeline(self._config, (), CheckerMemory(None), self._pipeline.models)
            outcome = self._earlier_view.read(camera, shot)
        return outcome

    def _fit_pictures(self, since: str) -> Iterator[tuple[Reading, str]]:
        last = None
        while True:
            with self._writer.look() as db:
                found = past.fit_pictures(db, self._config.site, self._camera.name, since, last, _AT_ONCE)
            if not found:
                return
            yield from found
            last = found[-1][0]

    def _shot(self, reading: Reading, path: str) -> Shot:
        shot = Shot(reading.id, parse_time(reading.captured_at), reading.time_sure)
        with suppress(OSError):  # An empty picture is `corrupt`, which leaves the reading as it is.
            shot = replace(shot, data=read_picture(self._config.data_dir / path))
        if self._camera.level and reading.time_sure:
            with self._writer.look() as db:
                shot = replace(shot, level=levels.nearest(db, self._camera.level, shot.captured_at))
        return shot


def _is_same(new: Reading, old: Reading) -> bool:
    return (new.status, new.model, new.geometry) == (old.status, old.model, old.geometry)
