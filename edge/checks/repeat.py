"""The same picture again, perhaps with a clock ticking in it."""

import cv2
import numpy as np

from edge.arrays import Mask, Rect, area
from edge.checks.thumbnail import Thumbnail

_BAND = 8
"""Cameras burn their clock into the top or bottom eighth."""
_RECODING = 3
"""Grey levels by which saving a picture again moves a thumbnail. Water moves further between any two frames."""
_STILL = 0.55
"""The mean of that. The two most alike real day frames in the test data differ by three times as much."""
_TEXT_SHARE, _SOLID = 0.03, 25


def is_repeat(thumbnail: Thumbnail, last: Thumbnail, region: Mask) -> bool:
    if thumbnail.size_wh != last.size_wh:
        return False
    difference = cv2.absdiff(thumbnail.grey, last.grey)
    changed = cv2.blur(difference, (2, 2)) > _RECODING
    if area(changed) > _TEXT_SHARE * changed.size:
        return False
    if (cv2.erode(difference, np.ones((7, 7), np.uint8)) > _SOLID)[region].any():  # A thing, and not letters.
        return False
    edge = len(changed) // _BAND
    changed[:edge] = changed[len(changed) - edge :] = False
    # A clock may also sit further in, as one line of text, but over the water a change is a change.
    if changed.any() and (area(changed & region) or Rect.around(changed).size_wh[1] > edge):
        return False
    # On calm water nothing may pass the limit, but ripples and noise still move most pixels a little.
    return float(np.minimum(difference, _RECODING).mean()) < _STILL
