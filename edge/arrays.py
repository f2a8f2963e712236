"""The array shapes that cross module boundaries."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Rgb = Array
"""(height, width, 3) uint8, red first."""
Mask = Array
"""(height, width) bool."""
SizeWH = tuple[int, int]


class Rect(NamedTuple):
    """Pixel bounds. `right` and `bottom` are exclusive."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def around(cls, mask: Mask) -> Rect:
        x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
        return cls(x, y, x + width, y + height)

    @classmethod
    def whole(cls, image: Array) -> Rect:
        return cls(0, 0, *size_of(image))

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    @property
    def size_wh(self) -> SizeWH:
        return self.right - self.left, self.bottom - self.top

    @property
    def empty(self) -> bool:
        return self.right <= self.left or self.bottom <= self.top

    def grown(self, margin: int) -> Rect:
        return Rect(self.left - margin, self.top - margin, self.right + margin, self.bottom + margin)

    def moved(self, dx: int, dy: int) -> Rect:
        return Rect(self.left + dx, self.top + dy, self.right + dx, self.bottom + dy)

    def within(self, other: Rect) -> Rect:
        return Rect(
            max(self.left, other.left),
            max(self.top, other.top),
            min(self.right, other.right),
            min(self.bottom, other.bottom),
        )

    def snapped(self, step: int) -> Rect:
        """The smallest rectangle around this one whose edges are multiples of `step`."""
        left, top, right, bottom = self
        return Rect(left - left % step, top - top % step, right + -right % step, bottom + -bottom % step)


def size_of(image: Array) -> SizeWH:
    return image.shape[1], image.shape[0]


def fit(size_wh: SizeWH, bounds_wh: SizeWH) -> SizeWH:
    """Scale a size, up or down, until it just fits the bounds."""
    scale = min(bounds_wh[0] / size_wh[0], bounds_wh[1] / size_wh[1])
    return max(1, round(size_wh[0] * scale)), max(1, round(size_wh[1] * scale))


def at_most(size_wh: SizeWH, longest: int) -> SizeWH:
    return size_wh if max(size_wh) <= longest else fit(size_wh, (longest, longest))


def cut_out(image: Rgb, rect: Rect, fill: int) -> Rgb:
    """A rectangle of an image, with brightness `fill` where it overhangs. It may be a view, so do not write to it."""
    inside = rect.within(Rect.whole(image))
    if inside == rect:
        return image[rect.slices]
    overhang = (inside.top - rect.top, rect.bottom - inside.bottom, inside.left - rect.left, rect.right - inside.right)
    return cv2.copyMakeBorder(image[inside.slices], *overhang, cv2.BORDER_CONSTANT, value=(fill,) * 3)


def resize_mask(mask: Mask, size_wh: SizeWH) -> Mask:
    if size_of(mask) == size_wh:
        return mask
    return cv2.resize(mask.view(np.uint8), size_wh, interpolation=cv2.INTER_NEAREST_EXACT).view(bool)


def area(mask: Mask) -> int:
    return int(np.count_nonzero(mask))


def iou(a: Mask, b: Mask) -> float:
    """Intersection over union. Two empty masks score 0: they are no evidence of agreement."""
    return area(a & b) / max(area(a | b), 1)
