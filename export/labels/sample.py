"""One labelled frame, whatever format it came from."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from edge.arrays import Array, Rgb, SizeWH
from edge.capture.decode import CorruptFrame, Frame, read_picture
from edge.errors import UserError
from export.labels.runs import Runs

MAX_LABEL_BYTES = 1_000_000_000
MAX_POLYGON_POINTS = 1_000_000


@dataclass(frozen=True, eq=False)
class Shape:
    """One labelled patch."""

    label: str
    outline: tuple[Array, ...] | Runs
    """Polygons as x0, y0, x1, y1... in pixels, or a mask."""
    is_rectangle: bool = False

    def runs(self, size_wh: SizeWH) -> Runs:
        return self.outline if isinstance(self.outline, Runs) else Runs.from_polygons(self.outline, size_wh)


@dataclass(frozen=True)
class Skipped:
    """A label that gives no area."""

    label: str
    kind: Literal["box", "line or point"]


@dataclass(frozen=True, eq=False)
class Sample:
    """A picture and its labels."""

    path: Path
    """Where the picture is or, if it is embedded in its label file, where it would be."""
    size_wh: SizeWH
    shapes: Sequence[Shape]
    embedded: Callable[[], bytes] | None = None
    label_file: Path | None = None
    skipped: Sequence[Skipped] = ()

    @classmethod
    def of(
        cls,
        path: Path,
        size_wh: SizeWH,
        label_file: Path,
        labels: Sequence[Shape | Skipped],
        embedded: Callable[[], bytes] | None = None,
    ) -> Sample:
        shapes = [label for label in labels if isinstance(label, Shape)]
        skipped = [label for label in labels if isinstance(label, Skipped)]
        return cls(path, size_wh, shapes, embedded, label_file, skipped)

    @property
    def name(self) -> str:
        return self.path.name

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.read()).hexdigest()

    def read(self) -> bytes:
        return self.embedded() if self.embedded else read_picture(self.path)

    def pixels(self, size_wh: SizeWH | None = None) -> Rgb:
        try:
            return Frame.parse(self.read()).pixels(size_wh)
        except CorruptFrame as error:
            raise UserError(f"{self.path}: {error}") from None


def measure_picture(path: Path, data: bytes, label_file: Path, stated: tuple[Any, Any] = (None, None)) -> SizeWH:
    """The picture's upright size, which must be the one that its label states, if it states any."""
    try:
        width, height = Frame.parse(data).size_wh
    except CorruptFrame as error:
        raise UserError(f"{path}: {error}") from None
    if None not in stated and tuple(map(int, stated)) != (width, height):
        raise UserError(
            f"{path} is {width}x{height}, but {label_file} says {stated[0]}x{stated[1]}. "
            "Use the picture that was labelled, without resizing or turning it"
        )
    return width, height


def polygon_shape(label: str, polygons: Sequence[Any], size_wh: SizeWH) -> Shape | Skipped:
    """A stray click leaves a "polygon" of one or two points, which covers nothing."""
    outline = tuple(_polygon(points, size_wh) for points in polygons if np.size(points) > 4)
    return Shape(label, outline) if outline else Skipped(label, "line or point")


def _polygon(coordinates: Any, size_wh: SizeWH) -> Array:
    """Raises ValueError for anything but three or more points in or near the picture."""
    points = np.asarray(coordinates, np.float64).reshape(-1, 2)
    if not 3 <= len(points) <= MAX_POLYGON_POINTS:
        raise ValueError(f"a polygon needs 3 to {MAX_POLYGON_POINTS} points, and one has {len(points)}")
    if not (np.abs(points / size_wh - 0.5) <= 1.5).all():
        raise ValueError("a polygon has a point far outside the picture")
    # pycocotools takes memory by the length of the outline.
    if np.abs(np.diff(points, axis=0)).sum() > 10 * MAX_POLYGON_POINTS:
        raise ValueError("a polygon's outline is over 10 million pixels long")
    return points.ravel()


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_LABEL_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_LABEL_BYTES // 10**9} GB for a label file")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeError:
        raise UserError(f"{path} is not UTF-8 text; save it as UTF-8") from None


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Turn whatever a malformed file causes into an error that names it."""
    try:
        yield
    except KeyError as error:
        raise UserError(f"{path} lacks the entry {error}") from None
    except (ValueError, TypeError, AttributeError, IndexError, OverflowError, RecursionError) as error:
        raise UserError(f"{path} is malformed: {error}") from None
