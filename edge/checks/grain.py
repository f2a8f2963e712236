"""How rough a river's water may be, going by frames in which it is known."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Array, Mask, area
from edge.checks.appearance import AROUND, Appearance, quantile
from edge.checks.colours import colour_shares, widened
from edge.checks.reflections import reflections

ROUGH_FINE, _ROUGH_COARSE, _ROUGH_TIMES = 2.0, 3.0, 2.0
"""Rough is over these grey levels, and so many times the known water's. Calm water has 0.3, and mats 5 to 15."""
MIRROR = 1.0
"""Water with less fine grain reflects the sky."""
CALMEST = 0.35
"""The water's own grain is the most in this share of it. The rest may hold ripples and scenery."""
_MOST_GLITTER = 0.55
"""Of the water. Real glitter covered over 0.4 once."""
_OTHER_VIEW_SHARE, _OTHER_VIEW_TIMES = 0.8, 1.5
"""A view that is not known may have more scenery in its catchment than most known frames have, by this factor."""
_FIXED = 0.75
"""Of the rough level: what a rail keeps in the dullest light."""


class Water(NamedTuple):
    """A frame, and the cells in it that are known to be water. There is at least one."""

    frame: Appearance
    cells: Mask


class Grain(NamedTuple):
    """The water's own, in grey levels."""

    fine: float = 0.0
    coarse: float = 0.0

    @classmethod
    def of(cls, waters: Sequence[Water]) -> Grain:
        each = [(quantile(own.fine[cells], CALMEST), quantile(own.coarse[cells], CALMEST)) for own, cells in waters]
        return cls(*np.median(each, 0).tolist()) if each else cls()

    @property
    def mirror(self) -> bool:
        return self.fine < MIRROR

    @property
    def rough_fine(self) -> float:
        return max(ROUGH_FINE, _ROUGH_TIMES * self.fine)

    @property
    def rough_coarse(self) -> float:
        return max(_ROUGH_COARSE, _ROUGH_TIMES * self.coarse)

    def shine(self, frame: Appearance, water: Mask) -> Mask:
        """Reflections, unless there is too much of them to be anything but a pale mat."""
        if self.mirror:
            shine = reflections(frame, water)
            if area(shine & water & (frame.fine > self.rough_fine)) <= _MOST_GLITTER * area(water):
                return shine
        return np.zeros_like(water)

    def rough(self, water: Water) -> Mask:
        """In a known frame, without its glitter, which would only excuse a mat of that size."""
        rough = water.cells & (in_patches(water.frame.fine) > self.rough_fine)
        return rough & ~self.shine(*water) if rough.any() else rough


class UsualRoughness:
    """The rough cells that a catchment has anyway: a rail, a bank, standing waves, or weed that was labelled as water.

    They come from the `first` frames. `later` ones only take from them, so a mat that grows slowly is never learned.
    `placed` frames are those of this very view.
    """

    def __init__(
        self,
        grain: Grain,
        first: Sequence[Water],
        later: Sequence[Water],
        placed: Sequence[Appearance],
        *,
        taught: bool,
    ) -> None:
        self._level = grain.rough_fine
        roughs = [grain.rough(water) for water in first]
        shares = [area(rough) / area(water.cells) for rough, water in zip(roughs, first, strict=True)] or [0.0]
        self._share = float(np.median(shares) if placed else _OTHER_VIEW_TIMES * np.quantile(shares, _OTHER_VIEW_SHARE))
        if later and not taught:
            self._share = min(
                self._share, float(np.median([area(grain.rough(own)) / area(own.cells) for own in later]))
            )
        self._taught = [
            (share, widened(colour_shares(water.frame.steps, rough) > 1, 0))
            for water, rough, share in zip(first, roughs, shares, strict=False)
            if taught and share > self._share
        ]
        """For each training frame with more than that: its share, and the colours that it is in."""
        beside = [cv2.dilate(frame.fine * (frame.trash < 0.5), AROUND) > _FIXED * self._level for frame in placed]
        self.fixed: Mask = np.all(beside, 0) if placed else np.array(False)

    def allow(self, share: float) -> None:
        self._share = max(self._share, share)

    def beyond(self, fine: Array, water: Array, steps: Array, fixed: Mask) -> Mask:
        """The roughest cells of a frame, as far as they are more than usual. `steps` are the cells' colours."""
        rough = fine > self._level
        rough_water, all_water = float(water[rough].sum()), float(water.sum())
        usual = self._share * all_water
        for share, colours in self._taught if rough_water > usual else ():
            usual = max(usual, min(share * all_water, float(water[rough & colours[steps]].sum())))
        excess = round(rough_water - usual)
        if excess <= 0:
            return np.zeros_like(rough)
        candidates = fine[rough & ~fixed & (water >= 0.5)]
        return rough if excess >= len(candidates) else fine > quantile(candidates, 1 - excess / len(candidates))


def in_patches(grain: Array) -> Array:
    """Without lone rough cells: one thing adrift changes no figure."""
    return np.minimum(grain, cv2.medianBlur(grain, 3))
