"""For water that is as rough as its trash, such as foam: there only tone and colour tell the two apart."""

from collections.abc import Sequence

import cv2
import numpy as np

from edge.arrays import Array, Mask, area
from edge.checks.appearance import Appearance, quantile
from edge.checks.colours import colour_shares

_WIDER = 0.33
"""Of the tonal range, as a logarithm. Within a real recording it grew by 0.2 at most. Haze and dusk narrow it."""
_SAME_COLOUR = 0.2
"""Of the frame's mean level."""
_TRASH_TIMES = 3
"""A colour is the trash's if a third as many cells of it are trash as are water."""
_RIMS = 0.015
"""Of the catchment. In nine real frames of ten, under 0.01 was like trash."""


class UsualTones:
    """Of frames that were measured or labelled. `alike` are those of this view, and may be none."""

    def __init__(self, frames: Sequence[Appearance], alike: Sequence[Appearance], catchment: Mask) -> None:
        self._catchment = catchment
        self._range = max(
            (self._tonal_range(own) for own in frames if own.trash.shape == catchment.shape), default=np.inf
        )
        self._always_water = np.all([frame.water > 0.75 for frame in alike], 0)
        self._colour = np.median([_relative(frame) for frame in alike], 0) if alike else None

    def has_hard_shadows(self, frame: Appearance) -> bool:
        return self._tonal_range(frame) > self._range + _WIDER

    def half_found(self, frame: Appearance) -> Array:
        """For each cell, the share that is called water in a colour that is trash elsewhere in the same frame.

        A wall may have that colour too, but it has it in every frame.
        """
        if self._colour is None:
            return np.zeros_like(frame.water)
        wall = self._always_water & (np.abs(_relative(frame) - self._colour).max(2) < _SAME_COLOUR)
        water, steps = self._catchment & (frame.water > 0.75) & ~wall, frame.steps
        trash_cells = colour_shares(steps, self._catchment & (frame.trash > 0.9))[steps]
        water_cells = np.maximum(colour_shares(steps, water)[steps], 1)
        missed: Array = cv2.medianBlur(
            (water * np.minimum(_TRASH_TIMES * trash_cells / water_cells, 1)).astype(np.float32), 3
        )
        return missed if missed.sum() > _RIMS * area(self._catchment) else np.zeros_like(missed)

    def _tonal_range(self, frame: Appearance) -> float:
        grey = frame.grey[self._catchment & (frame.water > 0.75)]
        return float(np.log((quantile(grey, 0.97) + 12) / (quantile(grey, 0.03) + 12))) if len(grey) else 0.0


def _relative(frame: Appearance) -> Array:
    return np.asarray(frame.colour / (frame.colour.mean() + 1))
