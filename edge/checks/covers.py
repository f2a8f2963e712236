"""Smooth things in front of the water, which a model takes for water: dirt on the glass, a leaf, or the sun's glare."""

from collections.abc import Sequence

import cv2
import numpy as np

from edge.arrays import Array, Mask, area
from edge.checks.appearance import AROUND, Appearance
from edge.checks.grain import Water
from edge.checks.visibility import Visibility

_SAME_COLOUR = 12
"""Levels, in each channel."""
_USUAL_SHARE = 0.05
"""Of the known water. Where weed drifts off a bank, the scenery is covered in the water's own colour."""
_FLOOD_SHARE = 0.7
"""Of the water. With so much of it in the cover's colour, it is the river that has risen over the scenery."""
_WHITED_OUT, _DAZZLING = 245, 220
"""Grey levels of a cell's darkest pixel."""
_BESIDE = np.ones((7, 7), np.uint8)


def under_dirt(frame: Appearance, water: Mask, seen: Visibility, known: Sequence[Water]) -> Mask:
    """The `water` that has the colour of whatever covers a part of the fixed scenery."""
    if seen.cover is None:
        return np.zeros_like(water)
    colour = np.array([[seen.cover]], np.float32)
    in_usual_light = seen.corrected(colour)
    shares = [_is_like(own.colour, in_usual_light)[cells].mean() for own, cells in known]
    alike = water & _is_like(frame.colour, colour)
    is_water = (shares and np.median(shares) > _USUAL_SHARE) or area(alike) > _FLOOD_SHARE * area(water)
    return np.zeros_like(water) if is_water else alike


def under_glare(frame: Appearance, water: Mask, mat: Mask) -> Mask:
    """Glare that burns the picture out beside a mat, or on the last frame's `mat`. Elsewhere it hides little."""
    burned = water & (frame.darkest >= _WHITED_OUT)
    if not burned.any():
        return burned
    found = cv2.morphologyEx((frame.trash > 0.9).view(np.uint8), cv2.MORPH_OPEN, AROUND)
    near_mat = mat | cv2.dilate(found, _BESIDE).view(bool)
    patches = cv2.connectedComponents((water & (frame.darkest >= _DAZZLING)).view(np.uint8))[1]
    return np.isin(patches, np.intersect1d(patches[burned], patches[near_mat]))


def _is_like(colours: Array, colour: Array) -> Mask:
    return np.asarray(np.abs(colours - colour).max(2) < _SAME_COLOUR)
