"""A drawn river: green banks, a curved boom, and a mat of trash that grows behind it."""

import cv2
import numpy as np

from edge.arrays import Array, Rgb
from edge.measure.geometry import Points

SIZE_WH = (960, 544)
TRASH, WATER, BOOM, BANK = (235, 230, 215), (50, 90, 120), (240, 100, 20), (70, 120, 50)

ROI: Points = ((0.2, 0.2), (0.8, 0.2), (0.96, 1.0), (0.04, 1.0))
BARRIER: Points = ((0.1, 0.6), (0.3, 0.73), (0.5, 0.77), (0.7, 0.73), (0.9, 0.6))
UPSTREAM = (0.5, 0.4)
CORNERS_M: Points = ((0, 20), (24, 20), (24, 0), (0, 0))
"""Where the corners of ROI lie on the water."""


def draw_river(fill: float, seed: int) -> Rgb:
    """`fill`, from 0 to 1, is the mat's depth. The seed sets the tide, the ripples and the mat's edge."""
    rng, (width, height) = np.random.default_rng(seed), SIZE_WH
    river = cv2.fillPoly(np.zeros((height, width), np.uint8), [_pixels(ROI)], 1).view(bool)
    line = _pixels(BARRIER) + np.array([0, round(8 * np.sin(seed / 3))], np.int32)
    upstream_by = np.interp(np.arange(width), *line.T) - np.arange(height)[:, None]
    depth = fill * 0.45 * height * (1 + 0.12 * _noise(rng, 12))
    mat = river & (upstream_by > 0) & (upstream_by < depth)
    strays = river & (_noise(rng, 48) > 2.6) & (fill > 0)
    scenery = np.random.default_rng(0)
    litter = ~river & (_noise(scenery, 60) > 1.9)

    picture = np.where(river[..., None], np.array(WATER, np.float32), np.array(BANK, np.float32))
    picture[mat | strays | litter] = TRASH
    cv2.polylines(picture, [line], False, BOOM, 12)
    relief = np.where(river, 4 * _noise(rng, 120) + 5 * mat * _noise(rng, 300), 9 * _noise(scenery, 90))
    return np.asarray((picture + relief[..., None]).clip(0, 255), np.uint8)


def _pixels(points: Points) -> Array:
    return np.asarray(np.multiply(points, SIZE_WH).round(), np.int32)


def _noise(rng: np.random.Generator, cells: int) -> Array:
    coarse = rng.standard_normal((cells * 9 // 16, cells), np.float32)
    return cv2.resize(coarse, SIZE_WH, interpolation=cv2.INTER_CUBIC)
