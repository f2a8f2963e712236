"""Sun, cloud and glitter on calm water, which are rough and of any colour, and are water all the same."""

import cv2
import numpy as np

from edge.arrays import Mask
from edge.checks.appearance import AROUND, Appearance, quantile

_BRIGHTER = 8
"""Grey levels over the water's own. A reflection only adds light, and a mat has gaps that are darker than water."""
_PALE = 0.25
"""Of its grey level: the most colour that a reflection has."""
_MOTTLED = 4.0
"""Levels by which a cell's hue differs from its neighbours'. Real glitter has about 2, and pale mats about 7."""
_DARKER_SHARE = 0.3


def reflections(frame: Appearance, water: Mask) -> Mask:
    """`water` is what the model has not taken for trash or boom."""
    if not water.any():
        return water
    red, green, blue = cv2.split(frame.colour)
    grey = (red + green + blue) / 3
    own = quantile(grey[water], _DARKER_SHARE)
    chroma = cv2.max(cv2.max(red, green), blue) - cv2.min(cv2.min(red, green), blue)
    bright = (grey > own + _BRIGHTER) & (cv2.medianBlur(frame.darkest, 3) > own - _BRIGHTER) & (chroma < _PALE * grey)
    with_troughs = cv2.dilate(bright.view(np.uint8), AROUND).view(bool)
    mottle = sum(np.abs(hue - cv2.blur(hue, (3, 3))) for hue in (red - green, blue - green))
    return np.asarray(with_troughs & (cv2.blur(np.asarray(mottle), (3, 3)) < _MOTTLED))
