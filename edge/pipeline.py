"""A picture in, a reading out. The daemon, `analyze` and the benchmarks all measure through here."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from edge.arrays import Rgb, SizeWH, size_of
from edge.capture.decode import CorruptFrame, Frame
from edge.capture.shot import Shot
from edge.checks.checker import Unmeasurable
from edge.checks.memory import CheckerMemory
from edge.checks.thumbnail import Thumbnail
from edge.config.schema import CameraConfig, Config
from edge.errors import UserError
from edge.measure.coverage import Measurement, measure
from edge.measure.ground import level_scale
from edge.measure.layout import Layout, lay_out
from edge.measure.overlay import OverlayMasks
from edge.model_cache import ModelCache
from edge.reading import Reading, Status, format_time
from edge.segment.model import Model
from edge.segment.runtime import InferenceError
from edge.system.parallel import Turn, map_in_order

log = logging.getLogger(__name__)

_MAX_DETAIL = 300


def measure_frame(
    frame: Frame,
    model: Model,
    layout_on: Callable[[SizeWH], Layout],
    check: Callable[[Thumbnail], None] | None = None,
    *,
    water: bool = False,
) -> tuple[Rgb, Measurement]:
    """Decode at the model's scale, check, segment the region, and count. Also returns what the model saw."""
    image = frame.pixels(model.segmenter.grid_wh(frame.size_wh))
    if check:
        check(Thumbnail.of(image, frame.size_wh))
    layout = layout_on(size_of(image))
    # The centroid rule weighs whole instances, so it needs the whole frame.
    found = model.segment(image, None if layout.rule == "centroid" else layout.rect, water=water)
    return image, measure(found, layout, frame.size_wh)


@dataclass(frozen=True)
class Outcome:
    reading: Reading
    frame: Frame | None = None
    """Set if the picture decoded."""
    image: Rgb | None = None
    measurement: Measurement | None = None

    def jpeg(self) -> bytes | None:
        """The picture to keep."""
        with suppress(CorruptFrame):
            return self.frame.as_jpeg() if self.frame else None
        return None

    def marks(self) -> bytes | None:
        """What to draw over it."""
        return OverlayMasks.of(self.measurement).pack(self.measurement.layout.rect) if self.measurement else None


class Pipeline:
    def __init__(
        self,
        config: Config,
        cameras: tuple[CameraConfig, ...] | None = None,
        memory: CheckerMemory | None = None,
        models: ModelCache | None = None,
    ) -> None:
        """Loads the cameras' models now. By default it reads the stored views, and writes nothing."""
        self._config, self._memory, self.models = (
            config,
            memory or CheckerMemory(config.data_dir),
            models or ModelCache(config),
        )
        for camera in config.cameras if cameras is None else cameras:
            if not config.lacking(camera):
                self.models.model(camera)

    def read_many(self, camera: CameraConfig, shots: Iterable[Shot]) -> Iterator[Outcome]:
        """What `read` would give for each in turn. Only the checks, which remember frames, wait for each other."""
        workers = 1 if self._config.lacking(camera) else self.models.model(camera).workers
        return map_in_order(lambda shot, turn: self.read(camera, shot, turn=turn), shots, workers)

    def read(
        self,
        camera: CameraConfig,
        shot: Shot,
        level: float | None = None,
        *,
        water: bool = False,
        turn: Turn | None = None,
    ) -> Outcome:
        """Never raises: whatever goes wrong becomes a status, with no figures. `level` is the gauge's, in metres."""
        reading = Reading(
            id=shot.id,
            site=self._config.site,
            camera=camera.name,
            captured_at=format_time(shot.captured_at),
            time_sure=shot.time_sure,
            status="ok",
            file=shot.file,
        )
        if shot.failure:
            return _refused(reading, "unreachable", shot.failure)
        frame = None
        try:
            frame = Frame.parse(shot.data)
            if lacking := self._config.lacking(camera):
                frame.verify()
                return _refused(reading, "unconfigured", f"the config lacks {', '.join(lacking)}", frame)
            assert camera.geometry
            model = self.models.model(camera)
            reading = replace(
                reading, model=model.name, variant=model.variant, device=model.device, geometry=camera.geometry.digest
            )
            check = partial(self._check, camera, shot, model, turn or Turn())
            image, measurement = measure_frame(frame, model, partial(lay_out, camera.geometry), check, water=water)
            reading = _with_figures(reading, measurement, frame.size_wh, _area_scale(camera, level))
            return Outcome(reading, frame, image, measurement)
        except CorruptFrame as error:
            return _refused(reading, "corrupt", str(error))
        except Unmeasurable as error:
            return _refused(reading, error.status, str(error), frame)
        except InferenceError as error:
            self.models.renew(camera)
            return _refused(reading, "error", str(error), frame)
        except UserError as error:
            return _refused(reading, "error", str(error), frame)
        except Exception as error:
            log.exception("%s: measuring failed", camera.name)
            return _refused(reading, "error", f"{type(error).__name__}: {error}", frame)

    def _check(self, camera: CameraConfig, shot: Shot, model: Model, turn: Turn, thumbnail: Thumbnail) -> None:
        assert camera.geometry
        infrared = model.segmenter.manifest.trained_on.infrared
        with turn:
            checker = self._memory.checker(camera.name)
            try:
                checker.check(thumbnail, shot.id, camera.geometry, infrared=infrared, video=shot.video)
            finally:
                self._memory.save(camera.name)


def _refused(reading: Reading, status: Status, detail: str, frame: Frame | None = None) -> Outcome:
    return Outcome(replace(reading, status=status, detail=detail[:_MAX_DETAIL]), frame)


def _area_scale(camera: CameraConfig, level: float | None) -> float | None:
    if camera.level is None:
        return 1.0
    return None if level is None else level_scale(camera.level.camera_height, level - camera.level.at_survey)


def _with_figures(reading: Reading, measurement: Measurement, frame_wh: SizeWH, scale: float | None) -> Reading:
    visible, square_metres = measurement.barrier_visible, measurement.in_system_m2
    return replace(
        reading,
        coverage=round(measurement.coverage, 6),
        in_system_px=measurement.in_system_px,
        out_system_px=measurement.out_system_px,
        in_system_m2=None if square_metres is None or scale is None else round(square_metres * scale, 3),
        barrier_visible=None if visible is None else round(visible, 3),
        width=frame_wh[0],
        height=frame_wh[1],
    )
