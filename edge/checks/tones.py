"""For water that is as rough as its trash, such as foam: there only tone and colour tell the two apart."""

from collections.abc import Sequence

import cv2
import numpy as np

from edge.arrays import Array, Mask, area
from edge.checks.appearance import Appearance, quantile
from edge.checks.colours import colour_shares, colour_steps

_WIDER = 0.33
"""Of the tonal range, as a logarithm. Within a real recording it grew by 0.2 at most. Haze and dusk narrow it."""
_MORE_ALIKE = 0.02
"""Of the catchment."""


class UsualTones:
    """Of frames that were measured or labelled, of which there is at least one."""

    def __init__(self, frames: Sequence[Appearance], catchment: Mask) -> None:
        self._catchment = catchment
        here = [frame for frame in frames if frame.size_wh == catchment.shape[::-1]]
        self._range = max((self._tonal_range(frame) for frame in here), default=np.inf)
        self._alike = max((float(self._like_trash(frame).sum()) for frame in here), default=np.inf)

    def has_hard_shadows(self, frame: Appearance) -> bool:
        return self._tonal_range(frame) > self._range + _WIDER

    def half_found(self, frame: Appearance) -> Array:
        """For each cell, the share that is called water in a colour that is trash elsewhere in the same frame.

        Walls and rims always are, so only what is more than usual counts.
        """
        alike = self._like_trash(frame)
        total = float(alike.sum())
        excess = total - self._alike - _MORE_ALIKE * area(self._catchment)
        return alike * (excess / total if excess > 0 else 0)

    def _tonal_range(self, frame: Appearance) -> float:
        grey = cv2.cvtColor(frame.colour, cv2.COLOR_RGB2GRAY)[self._catchment & (frame.water > 0.75)]
        return float(np.log((quantile(grey, 0.97) + 12) / (quantile(grey, 0.03) + 12))) if len(grey) else 0.0

    def _like_trash(self, frame: Appearance) -> Array:
        steps, water = colour_steps(frame.colour), self._catchment & (frame.water > 0.75)
        trash = colour_shares(steps, self._catchment & (frame.trash > 0.9))
        return np.asarray(water * np.minimum(trash[steps] / np.maximum(colour_shares(steps, water)[steps], 1), 1))
