"""How a frame looks, cell by cell: its colour and grain, and what was taken for trash and for water."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from edge.arrays import Array, Mask, SizeWH, resize_mask, size_of
from edge.checks.colours import colour_steps
from edge.checks.thumbnail import Thumbnail

CELL = 4
"""The side of a cell, in pixels of a thumbnail."""
_GRAIN_STEPS = 6
"""Stored steps to a grey level."""
_BEND = np.array([[-0.5, 1, -0.5]], np.float32)
_WIDE_BEND = np.array([[-0.5, 0, 0, 1, 0, 0, -0.5]], np.float32)
AROUND = np.ones((3, 3), np.uint8)
_LEAST_OPEN = 40
"""Of 255: the part of a cell that must be open water for the water's own grain to be measured."""


@dataclass(frozen=True, eq=False)
class Appearance:
    cells: Array
    """(rows, columns, 8) uint8, as model files and a camera's memory keep it. The properties name its channels."""

    @classmethod
    def of(
        cls, thumbnail: Thumbnail, trash: Mask | None = None, boom: Mask | None = None, water: Mask | None = None
    ) -> Appearance:
        """The masks may be of any size. Without `water`, all that is neither trash nor boom is taken for it."""
        width, height = (CELL * max(1, round(side / CELL)) for side in thumbnail.size_wh)
        size_wh = width, height

        def small(mask: Mask | None) -> Array:
            return (
                np.zeros(size_wh[::-1], np.uint8) if mask is None else resize_mask(mask, size_wh).view(np.uint8) * 255
            )

        grey, found = cv2.resize(thumbnail.grey, size_wh), small(trash)
        clear: Array = cv2.bitwise_not(cv2.dilate(cv2.max(found, small(boom)), AROUND))
        open_share = _pooled(clear)

        def grain(image: Array, kernel: Array) -> Array:
            """In the smoother direction, so that an edge or a wave has little. A mat's rim is not the water's."""
            ways = (kernel * _GRAIN_STEPS, kernel.T * _GRAIN_STEPS)
            bends: list[Array] = [cv2.convertScaleAbs(cv2.filter2D(image, cv2.CV_16S, way)) for way in ways]
            whole = np.minimum(*map(_pooled, bends))
            beside = np.minimum(*(_pooled(bend & clear) for bend in bends))
            return np.where(open_share > _LEAST_OPEN, cv2.divide(beside, open_share, scale=255), whole)

        channels = [
            *cv2.split(_pooled(cv2.resize(thumbnail.rgb, size_wh))),
            cv2.erode(grey, np.ones((CELL, CELL), np.uint8), anchor=(0, 0))[::CELL, ::CELL],
            grain(grey, _BEND),
            grain(cv2.blur(grey, (3, 3)), _WIDE_BEND),
            _pooled(found),
            open_share if water is None else _pooled(clear & small(water)),
        ]
        return cls(cv2.merge(channels))

    @property
    def size_wh(self) -> SizeWH:
        return size_of(self.cells)

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.cells.tobytes()).hexdigest()[:16]

    @cached_property
    def colour(self) -> Array:
        """(rows, columns, 3) float32 RGB."""
        return self.cells[..., :3].astype(np.float32)

    @cached_property
    def grey(self) -> Array:
        return cv2.cvtColor(self.colour, cv2.COLOR_RGB2GRAY)

    @cached_property
    def steps(self) -> Array:
        """Each cell's step of colour."""
        return colour_steps(self.colour)

    @cached_property
    def darkest(self) -> Array:
        """The grey level of each cell's darkest pixel."""
        return self.cells[..., 3].astype(np.float32)

    @cached_property
    def fine(self) -> Array:
        """Grain: the grey levels by which a pixel stands out from those next to it."""
        return self.cells[..., 4] / np.float32(_GRAIN_STEPS)

    @cached_property
    def coarse(self) -> Array:
        """The same for blocks of three pixels, which a slight blur leaves alone."""
        return self.cells[..., 5] / np.float32(_GRAIN_STEPS)

    @cached_property
    def fine_around(self) -> Array:
        """With the cells around each, so that a shake changes little."""
        return cv2.blur(self.fine, (3, 3))

    @cached_property
    def coarse_around(self) -> Array:
        return cv2.blur(self.coarse, (3, 3))

    @cached_property
    def grey_around(self) -> Array:
        """With a little added, since a camera's noise stays in the dark."""
        return cv2.blur(self.grey, (3, 3)) + 8

    @cached_property
    def broad(self) -> Array:
        """The grey levels by which each cell stands out from those around it."""
        return cv2.absdiff(self.grey, cv2.blur(self.grey, (5, 5)))

    @cached_property
    def trash(self) -> Array:
        """The share of each cell, from 0 to 1."""
        return self.cells[..., 6] / np.float32(255)

    @cached_property
    def water(self) -> Array:
        """The share of each cell, from 0 to 1."""
        return self.cells[..., 7] / np.float32(255)

    @cached_property
    def far_from_trash(self) -> Mask:
        return cv2.blur(self.trash, (3, 3)) < 0.1

    @cached_property
    def far_from_masks(self) -> Mask:
        """Where no trash or boom was found nearby, so that no detail was left out of the grain."""
        return np.asarray(cv2.erode(self.water, AROUND) == 1)

    @cached_property
    def _pattern(self) -> Array:
        """Where the detail is, in any light, as a vector of length 1."""
        detail = np.log(self.coarse_around + 0.3)
        detail = (detail - cv2.blur(detail, (13, 13))) * self.far_from_trash
        return np.asarray(detail.ravel() / max(cv2.norm(detail), 1e-6))

    def likeness(self, other: Appearance) -> float:
        """Up to 1, for two frames of one view."""
        return float(self._pattern @ other._pattern) if self.size_wh == other.size_wh else 0.0


def _pooled(image: Array) -> Array:
    """Each cell's mean. OpenCV halves a picture twice in a quarter of the time that it takes to do so at once."""
    half = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(half, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def quantile(values: Array, share: float) -> float:
    """Of at least one value. Ten times as fast as NumPy's, which interpolates."""
    place = min(int(share * values.size), values.size - 1)
    return float(np.partition(values, place, axis=None)[place])
