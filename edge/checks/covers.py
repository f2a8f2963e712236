"""Smooth things in front of the water, which a model takes for water: dirt on the glass, or the sun's glare."""

from collections.abc import Sequence

import cv2
import numpy as np

from edge.arrays import Array, Mask, area
from edge.checks.appearance import Appearance, quantile
from edge.checks.grain import Water
from edge.checks.visibility import Visibility

_SAME_COLOUR, _NEAR_COLOUR = 12, 20
"""Levels, in each channel."""
_USUAL_SHARE = 0.05
"""Of the known water. Where weed or a reflection has gone, the scenery is covered in about the water's colour."""
_FLOOD_SHARE = 0.7
"""Of the water. With so much of it in the cover's colour, it is the river that has risen over the scenery."""
_WHITED_OUT, _DAZZLING = 245, 220
"""Grey levels of a cell's darkest pixel."""
_FADED = 70
"""Grey levels by which glare lifts the darkest pixels of a mat. The sky's reflection beside it does not."""
_BESIDE = np.ones((7, 7), np.uint8)


def under_dirt(frame: Appearance, water: Mask, seen: Visibility, known: Sequence[Water]) -> Mask:
    """The `water` that has the colour of whatever covers a part of the fixed scenery."""
    if seen.cover is None:
        return np.zeros_like(water)
    colour = np.array([[seen.cover]], np.float32)
    in_usual_light = seen.corrected(colour)
    shares = [_is_like(own.colour, in_usual_light, _NEAR_COLOUR)[cells].mean() for own, cells in known]
    alike = water & _is_like(frame.colour, colour, _SAME_COLOUR)
    is_water = (shares and np.median(shares) > _USUAL_SHARE) or area(alike) > _FLOOD_SHARE * area(water)
    return np.zeros_like(water) if is_water else alike


def under_glare(frame: Appearance, water: Mask, mat: Mask) -> Mask:
    """Patches of burned-out `water` into which a mat fades, or which lie on the last frame's `mat`."""
    burned = water & (frame.darkest >= _WHITED_OUT)
    if not burned.any():
        return burned
    found = frame.trash > 0.9
    faded = found & (frame.darkest > quantile(frame.darkest[found], 0.25) + _FADED) if found.any() else found
    near_mat = mat | cv2.dilate(faded.view(np.uint8), _BESIDE).view(bool)
    patches = cv2.connectedComponents((water & (frame.darkest >= _DAZZLING)).view(np.uint8))[1]
    return np.isin(patches, np.intersect1d(patches[burned], patches[near_mat]))


def _is_like(colours: Array, colour: Array, levels: int) -> Mask:
    return np.asarray(np.abs(colours - colour).max(2) < levels)
