"""What the drawn mats and the drawn light are painted with."""

import cv2
import numpy as np
from numpy.random import Generator

from edge.arrays import Array


def noise(rng: Generator, side: int, columns: float, rows: float) -> Array:
    """(side, side) float32: smooth hills of a height of about 1, so many across and down."""
    coarse = rng.standard_normal((max(2, int(rows)), max(2, int(columns))), np.float32)
    return cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC)


def blend(below: Array, above: Array, share: Array) -> Array:
    """Both are uint8. `share` is (H, W), and is cut to 0..1."""
    share = share.clip(0, 1).astype(np.float32, copy=False)
    return cv2.blendLinear(below, above, 1 - share, share)
