"""How far one picture of a view is shifted from another, judged by its fixed scenery."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from edge.arrays import Array, Mask, SizeWH, area
from edge.checks.thumbnail import Thumbnail

_TEXT_CONTRAST = 45
_NOISE = 3.0


@dataclass(frozen=True, eq=False)
class Scenery:
    """Edges with the light taken out, as a spectrum."""

    spectrum: Array
    energy: float
    textured: float
    """The share of the picture that has something to match on."""

    @classmethod
    def of(cls, thumbnail: Thumbnail, where: Mask) -> Scenery:
        grey = thumbnail.grey.astype(np.float32)
        detail = cv2.blur(grey, (2, 2)) - cv2.blur(grey, (8, 8))
        strength = cv2.blur(np.abs(detail), (9, 9))
        usable = where & ~text_mask(thumbnail.grey)
        edges = (detail / (strength + _NOISE)).clip(-1, 1) * usable
        height, width = map(cv2.getOptimalDFTSize, grey.shape)
        padded = cv2.copyMakeBorder(edges, 0, height - len(grey), 0, width - grey.shape[1], cv2.BORDER_CONSTANT)
        spectrum = cv2.dft(padded)
        return cls(spectrum, cv2.norm(edges), area(usable & (strength > 1.5)) / grey.size)


@dataclass(frozen=True)
class Peak:
    score: float
    """A correlation, from 0 to 1."""
    shift_xy: tuple[int, int]


def correlate(now: Scenery, then: Scenery, home_xy: tuple[int, int], radius: float) -> tuple[Peak, Peak]:
    """The best match within `radius` pixels of the shift `home_xy`, and the best one beyond it.

    Shifts past half of the picture wrap around, which still leaves them far from home.
    """
    product = cv2.mulSpectrums(now.spectrum, then.spectrum, 0, conjB=True)
    surface = cv2.idft(product, flags=cv2.DFT_REAL_OUTPUT | cv2.DFT_SCALE)
    height, width = surface.shape
    peaks = []
    for zone in _zones((width, height), home_xy, radius):
        _, score, _, (x, y) = cv2.minMaxLoc(surface, zone)
        shift = ((x + width // 2) % width - width // 2, (y + height // 2) % height - height // 2)
        peaks.append(Peak(score / max(now.energy * then.energy, 1e-6), shift))
    return peaks[0], peaks[1]


@lru_cache(maxsize=32)
def _zones(size_wh: SizeWH, home_xy: tuple[int, int], radius: float) -> tuple[Array, Array]:
    x, y = (
        (np.arange(side) - home + side // 2) % side - side // 2 for side, home in zip(size_wh, home_xy, strict=True)
    )
    near = np.hypot(x, y[:, None]) <= radius
    return near.view(np.uint8), (~near).view(np.uint8)


def text_mask(grey: Array) -> Mask:
    """Thin strokes that stand out sharply, and lie in rows. Burned-in text stays put when the view turns."""
    stroke = np.ones((3, 3), np.uint8)
    thin = cv2.max(cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, stroke), cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, stroke))
    crowded = cv2.blur((thin > _TEXT_CONTRAST).view(np.uint8) * 255, (11, 3)) > 45
    return cv2.dilate(crowded.view(np.uint8), np.ones((9, 11), np.uint8)).view(bool)
