"""How far one picture of a view is shifted from another, judged by its fixed scenery."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from edge.arrays import Array, Mask, SizeWH, area
from edge.checks.thumbnail import Thumbnail

_TEXT_CONTRAST = 45
_NOISE = 24.0
"""A gradient, in Sobel's units, at which an edge counts half: 3 grey levels a pixel."""
_FINEST = 0.22
"""Cycles a pixel. Finer detail is mostly noise, and does not survive a shake."""


@dataclass(frozen=True, eq=False)
class Scenery:
    """The directions of a picture's edges, as a spectrum of length 1.

    An edge counts the same whichever side is brighter, so a bracket matches itself in sun and in shade. The spectrum is
    evened out, so that a long rail, which matches itself wherever the camera hangs, weighs no more than its bolts.
    """

    spectrum: Array
    textured: float
    """The share of the picture that has something to match on."""

    @classmethod
    def of(cls, thumbnail: Thumbnail, where: Mask) -> Scenery:
        grey = thumbnail.grey
        usable = where & ~text_mask(grey)
        height, width = map(cv2.getOptimalDFTSize, grey.shape)
        gradients = cv2.merge([own * usable for own in cv2.spatialGradient(grey)])
        padded = cv2.copyMakeBorder(gradients, 0, height - len(grey), 0, width - grey.shape[1], cv2.BORDER_CONSTANT)
        pairs: Array = padded.astype(np.float32)
        edges = pairs.view(np.complex64)[..., 0]  # Worked on in place: fresh memory costs more than the sums.
        edges *= edges  # This doubles each angle, which makes opposite gradients one.
        edges *= 1 / (np.abs(edges) + _NOISE**2)
        cv2.dft(pairs, pairs)
        edges *= _coarse((width, height)) / (cv2.blur(np.abs(edges), (5, 5)) + 1e-3)
        pairs *= 1 / max(cv2.norm(pairs), 1e-6)
        return cls(pairs, area(usable & (thumbnail.roughness > 12)) / grey.size)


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
    surface = cv2.extractChannel(cv2.idft(product, product), 0)
    height, width = surface.shape
    peaks = []
    for zone in _zones((width, height), home_xy, radius):
        _, score, _, (x, y) = cv2.minMaxLoc(surface, zone)
        shift = ((x + width // 2) % width - width // 2, (y + height // 2) % height - height // 2)
        peaks.append(Peak(score, shift))
    return peaks[0], peaks[1]


@lru_cache(maxsize=8)
def _coarse(size_wh: SizeWH) -> Array:
    x, y = map(np.fft.fftfreq, size_wh)
    return np.asarray(np.exp(-(x**2 + y[:, None] ** 2) / (2 * _FINEST**2)), np.float32)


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
