"""A picture in, a reading out. The daemon, `analyze` and the benchmarks all measure through here."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from edge.arrays import Mask, Rgb, SizeWH, at_most, size_of
from edge.capture.decode import CorruptFrame, Frame
from edge.capture.shot import Shot
from edge.checks.appearance import Appearance
from edge.checks.blindness import blindness
from edge.checks.checker import Answer, Unmeasurable, check_picture
from edge.checks.familiarity import Teaching, Trust
from edge.checks.memory import CheckerMemory
from edge.checks.second_look import disagreement
from edge.checks.thumbnail import Thumbnail
from edge.config.schema import CameraConfig, Config
from edge.errors import UserError
from edge.measure.coverage import Measurement, measure
from edge.measure.ground import level_scale
from edge.measure.layout import Layout, lay_out
from edge.measure.overlay import OverlayMasks, with_caption
from edge.model_cache import ModelCache
from edge.reading import Reading, Status, format_time
from edge.segment.model import Model
from edge.segment.runtime import InferenceError
from edge.system.parallel import Turn, map_in_order

log = logging.getLogger(__name__)

_MAX_DETAIL = 300
_OVERLAY_PX = 1280


def measure_frame(frame: Frame, model: Model, layout_on: Callable[[SizeWH], Layout]) -> tuple[Rgb, Measurement]:
    """Decode at the model's scale, segment the region, and count, with no checks. Also returns what the model saw."""
    image = frame.pixels(model.segmenter.grid_wh(frame.size_wh))
    return image, _measure(image, frame, model, layout_on(size_of(image)))


@dataclass(frozen=True)
class Outcome:
    reading: Reading
    frame: Frame | None = None
    """Set if the picture decoded."""
    image: Rgb | None = None
    measurement: Measurement | None = None
    """Set only for an `ok` reading."""
    doubted: Measurement | None = None
    """What the model made of an `unfamiliar` frame. It is for drawing, and its figures are not to be believed."""
    unrecognised: Mask | None = None
    """On a coarse grid."""
    missed: Layout | None = None
    """For a `moved` frame: where the region now lies on it."""

    def jpeg(self) -> bytes | None:
        """The picture to keep."""
        with suppress(CorruptFrame):
            return self.frame.as_jpeg() if self.frame else None
        return None

    def marks(self) -> bytes | None:
        """What to draw over it."""
        if drawn := self.measurement or self.doubted:
            return OverlayMasks.of(drawn, self.unrecognised).pack(drawn.layout.rect)
        return OverlayMasks.outlines(self.missed).pack(self.missed.rect) if self.missed else None

    def overlay(self, size_wh: SizeWH | None = None) -> Rgb:
        """The picture with its marks, under its coverage or the reason why it was refused."""
        reading, image = self.reading, None if size_wh else self.image
        with suppress(CorruptFrame):
            if image is None and self.frame:
                image = self.frame.pixels(size_wh or at_most(self.frame.size_wh, _OVERLAY_PX))
        if image is None:
            image = np.full((360, 640, 3), 64, np.uint8)
        if marks := self.marks():
            image = OverlayMasks.unpack(marks, size_of(image)).draw(image)
        refusal = f"{reading.status}: {reading.detail}"
        return with_caption(image, refusal if reading.coverage is None else f"coverage {reading.coverage:.1%}")


class Pipeline:
    """Measures the frames of a config's cameras, with their models and their checks."""

    def __init__(
        self,
        config: Config,
        cameras: tuple[CameraConfig, ...] | None = None,
        memory: CheckerMemory | None = None,
        models: ModelCache | None = None,
    ) -> None:
        """Loads the cameras' models now. By default it reads the stored views, and writes nothing."""
        self._config = config
        self._memory = memory or CheckerMemory(config.data_dir)
        self.models = models or ModelCache(config)
        self._teachings: dict[str, Teaching] = {}
        for camera in config.cameras if cameras is None else cameras:
            if not config.lacking(camera):
                self.models.model(camera)

    def read_many(self, camera: CameraConfig, shots: Iterable[Shot]) -> Iterator[Outcome]:
        """What `read` would give for each in turn. Only the checks, which remember frames, wait for each other."""
        workers = 1 if self._config.lacking(camera) else self.models.model(camera).workers
        return map_in_order(lambda shot, turn: self.read(camera, shot, turn=turn), shots, workers)

    def read(self, camera: CameraConfig, shot: Shot, *, water: bool = False, turn: Turn | None = None) -> Outcome:
        """Never raises: whatever goes wrong becomes a status, with no figures."""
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
            image, measurement, trust = self._measure_checked(camera, shot, frame, model, turn or Turn(), water=water)
            reading = replace(reading, unrecognised=round(trust.share, 3))
            if trust.problem:
                refused = _refused(reading, "unfamiliar", trust.problem, frame)
                return replace(refused, image=image, doubted=measurement, unrecognised=trust.unrecognised)
            reading = _with_figures(reading, measurement, frame.size_wh, _area_scale(camera, shot.level))
            return Outcome(reading, frame, image, measurement, unrecognised=trust.unrecognised)
        except CorruptFrame as error:
            return _refused(reading, "corrupt", str(error))
        except Unmeasurable as error:
            refused = _refused(reading, error.status, str(error), frame)
            if error.status == "moved" and frame and camera.geometry:
                return replace(refused, missed=lay_out(camera.geometry, at_most(frame.size_wh, _OVERLAY_PX // 2)))
            return refused
        except InferenceError as error:
            self.models.renew(camera)
            return _refused(reading, "error", str(error), frame)
        except UserError as error:
            return _refused(reading, "error", str(error), frame)
        except Exception as error:
            log.exception("%s: measuring failed", camera.name)
            return _refused(reading, "error", f"{type(error).__name__}: {error}", frame)

    def _measure_checked(
        self, camera: CameraConfig, shot: Shot, frame: Frame, model: Model, turn: Turn, *, water: bool
    ) -> tuple[Rgb, Measurement, Trust]:
        """Decode, check the picture, segment, count, and check all that against the camera's earlier frames."""
        geometry = camera.geometry
        assert geometry
        image = frame.pixels(model.segmenter.grid_wh(frame.size_wh))
        knows_infrared = model.segmenter.manifest.trained_on.infrared
        picture = check_picture(Thumbnail.of(image, frame.size_wh), geometry, knows_infrared=knows_infrared)
        measurement = _measure(image, frame, model, lay_out(geometry, size_of(image)), water=water)
        answer = self._answer(model, image, picture.thumbnail, measurement)
        with turn:
            checker = self._memory.checker(camera.name, geometry)
            try:
                return image, measurement, checker.check_answer(picture, shot.id, answer, video=shot.video)
            finally:
                self._memory.save(camera.name)

    def _answer(self, model: Model, image: Rgb, thumbnail: Thumbnail, measurement: Measurement) -> Answer:
        if model.name not in self._teachings:
            self._teachings[model.name] = Teaching(model.name, tuple(map(Appearance, model.appearances)))
        appearance = Appearance.of(
            thumbnail, measurement.found.trash & measurement.layout.region, measurement.found.barrier
        )
        is_blind = partial(blindness, model, image, measurement, appearance)
        second_look = partial(disagreement, model, image, measurement)
        return Answer(self._teachings[model.name], appearance, measurement.coverage, second_look, is_blind)


def _measure(image: Rgb, frame: Frame, model: Model, layout: Layout, *, water: bool = False) -> Measurement:
    # The centroid rule weighs whole instances, so it needs the whole frame.
    found = model.segment(image, None if layout.rule == "centroid" else layout.rect, water=water)
    return measure(found, layout, frame.size_wh)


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
