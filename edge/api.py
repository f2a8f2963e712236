"""Measuring from Python, with no config: `edge.load(path).measure(picture)`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np

from edge.arrays import Array, Mask, Rgb, SizeWH, resize_mask
from edge.capture.decode import encode_png, read_picture
from edge.capture.ppm import as_ppm
from edge.capture.shot import Shot
from edge.checks.memory import NoMemory
from edge.config.schema import CameraConfig, Device
from edge.config.standalone import standalone_camera, standalone_config
from edge.errors import UserError
from edge.pipeline import Outcome, Pipeline
from edge.reading import Status

type PictureLike = str | os.PathLike[str] | bytes | bytearray | memoryview | Array
type PointsLike = Sequence[Sequence[float]] | Array


class Overlay(np.ndarray):
    """An RGB array that a notebook shows as a picture."""

    def _repr_png_(self) -> bytes | None:
        return encode_png(np.asarray(self)) if self.shape[2:] == (3,) and self.dtype == np.uint8 else None


@dataclass(frozen=True, eq=False)
class Result:
    """One picture's figures, named as in a reading. Unless `status` is "ok", they are None and `detail` says why."""

    status: Status
    detail: str | None
    coverage: float | None
    in_system_px: int | None
    out_system_px: int | None
    in_system_m2: float | None
    barrier_visible: float | None
    unrecognised: float | None
    _outcome: Outcome = field(repr=False)

    @cached_property
    def trash(self) -> Mask | None:
        """(height, width) bool, of the picture's own size: the trash that `coverage` counts."""
        measurement, frame = self._outcome.measurement, self._outcome.frame
        return resize_mask(measurement.in_system, frame.size_wh) if measurement and frame else None

    def overlay(self, size_wh: SizeWH | None = None) -> Overlay:
        """The picture, by default at its own size, with what was found on it or the reason why it was refused."""
        frame = self._outcome.frame
        return self._outcome.overlay(size_wh or (frame.size_wh if frame else None)).view(Overlay)

    def _repr_png_(self) -> bytes:
        return encode_png(self._outcome.overlay())


class LoadedModel:
    """A model file, ready to measure. Several threads may use it at once."""

    def __init__(self, path: Path, **options: Any) -> None:
        self._pipeline = Pipeline(standalone_config(path, **options), memory=NoMemory())

    def measure(
        self,
        picture: PictureLike,
        roi: PointsLike | Literal["all"] | None = None,
        barrier: PointsLike | Literal["none"] | None = None,
        upstream: Sequence[float] | Array | None = None,
    ) -> Result:
        """`picture` is a path, a file's bytes, or a (height, width, 3) uint8 RGB array.

        Points are [x, y], each from 0 to 1, as in the config. With no `roi`, the whole picture is measured. Each
        picture is judged on its own. Raises UserError for a wrong argument, and OSError for a file that is missing.
        """
        camera = _camera(*map(_hashable, (roi, barrier, upstream)))
        outcome = self._pipeline.read(camera, Shot("python", 0, False, _encoded(picture)))
        figures = {name: value for name, value in vars(outcome.reading).items() if name in Result.__annotations__}
        return Result(**figures, _outcome=outcome)


def load(
    path: str | os.PathLike[str],
    *,
    device: Device = "auto",
    variant: Literal["auto", "fp32", "fp16", "int8"] = "auto",
    threads: int | None = None,
) -> LoadedModel:
    """Takes a model file, and the keys of the config's `[model]` table. Raises UserError if it cannot run."""
    return LoadedModel(Path(path), device=device, variant=variant, threads=threads)


def _encoded(picture: PictureLike) -> bytes:
    if isinstance(picture, str | os.PathLike):
        return read_picture(Path(picture))
    if isinstance(picture, bytes | bytearray | memoryview):
        return bytes(picture)
    image: Rgb = np.asarray(picture)
    if image.dtype != np.uint8 or image.shape[2:] != (3,):
        raise UserError(f"an array must be (height, width, 3) uint8 RGB, but this is {image.shape} {image.dtype}")
    return as_ppm(image)


def _hashable(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    return tuple(map(_hashable, value)) if isinstance(value, list | tuple) else value


@lru_cache(maxsize=32)
def _camera(roi: Any, barrier: Any, upstream: Any) -> CameraConfig:
    return standalone_camera(roi=roi or "all", barrier=barrier or "none", upstream=upstream)
