"""Which parts of a catchment look like neither the water nor the trash of the frames that are known.

Finding no trash is not seeing water. A mat or a boat that the model misses still has grain in every direction, and
water has little. That holds in fog too, once the grain is scaled by the contrast that the scenery has left.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from edge.arrays import Array, Mask, area, resize_mask
from edge.checks.appearance import Appearance, quantile
from edge.checks.colours import colour_shares, colour_steps, known_colours, widened
from edge.checks.visibility import Visibility

ROUGH_FINE, _ROUGH_COARSE, _ROUGH_TIMES = 2.0, 3.0, 2.0
"""Rough is over these grey levels, and so many times the known water's. Calm water has 0.3, and mats 5 to 15."""
_MAT_GRAIN = 5.0
"""Taken for a mat's, until one has been seen."""
_CALMEST = 0.35
"""The water's own grain is the most in this share of it. The rest may hold ripples and scenery."""
_MIRROR = 1.0
"""Water with less fine grain reflects the sky."""
_SHINE, _PALE, _MOST_SHINE = 8, 0.25, 0.4
"""A reflection only adds light, by this many grey levels or more, and is pale. Real ones cover up to this share."""
_MOTTLED = 4.0
"""Levels by which a cell's hue differs from its neighbours'. Real glitter has about 2, and pale mats about 7."""
_WHITED_OUT = 245
_LEAST_CONTRAST = 0.25
"""Scaled up any further, a camera's noise would be rough."""
_OTHER_VIEW_TIMES = 1.5
"""A view that the model was not taught on may have this much more fixed scenery in its catchment."""
_LEAST_CELLS = 10
_AROUND = np.ones((3, 3), np.uint8)


@dataclass(frozen=True, eq=False)
class Unrecognised:
    """For each cell of the catchment, the share of it that was not recognised, by cause."""

    rough: Array
    """Called water, but with the grain of a mat."""
    odd_colour: Array
    """Called water and as smooth, but of another colour."""
    smooth: Array
    """Without the grain that trash has, or that this water has."""

    @cached_property
    def cells(self) -> Array:
        return np.asarray(self.rough + self.odd_colour + self.smooth)

    @property
    def cause(self) -> str:
        causes = {
            "is too rough for water, yet is not found as trash: a boat, weed, or a mat that it misses": self.rough,
            "has a colour that this water is not known to have": self.odd_colour,
            "is too smooth for what the model takes it to be": self.smooth,
        }
        return max(causes, key=lambda cause: float(causes[cause].sum()))


class KnownWater:
    """What the water of a catchment looks like.

    Its grain comes from the `first` frames alone: the model's training frames or, if `taught` is false, the camera's
    first. `later` frames add colours, and can only lower what is allowed to be rough, so a mat that grows slowly is
    never learned. `placed` frames are those of this very view.
    """

    def __init__(
        self,
        first: Sequence[Appearance],
        later: Sequence[Appearance],
        placed: Sequence[Appearance],
        catchment: Mask,
        *,
        taught: bool,
    ) -> None:
        self._catchment = catchment
        waters, later_waters = self._waters(first), self._waters(later)
        if not waters:  # They were all trash.
            waters = later_waters[:1]
        grains = [(quantile(own.fine[water], _CALMEST), quantile(own.coarse[water], _CALMEST)) for own, water in waters]
        fine, coarse = np.median(grains, 0) if grains else (0, 0)
        self._rough_fine = max(ROUGH_FINE, _ROUGH_TIMES * fine)
        self._rough_coarse = max(_ROUGH_COARSE, _ROUGH_TIMES * coarse)
        self.mirror = bool(fine < _MIRROR)
        colours = [(own.colour, water & (own.fine <= self._rough_fine)) for own, water in (*waters, *later_waters)]
        self._colours = known_colours(colours, mirror=self.mirror) if colours else None

        shares = self._rough_shares(waters)
        self._usual_rough = float(np.median(shares) if placed else _OTHER_VIEW_TIMES * np.quantile(shares, 0.8))
        if not taught and later_waters:
            self._usual_rough = min(self._usual_rough, float(np.median(self._rough_shares(later_waters))))
        self._wants_mirror = taught and self.mirror and not later
        self._taught_rough = [self._rough_colours(*own) for own in waters] if taught else []
        self._fixed = np.full(catchment.shape, bool(placed))
        for own in placed:
            self._fixed &= cv2.dilate(own.fine * (own.trash < 0.5), _AROUND) > 0.75 * self._rough_fine

        trash = np.concatenate([own.fine[own.trash > 0.9] for own in first])
        trash_is_rough = bool(len(trash) >= _LEAST_CELLS and quantile(trash, 0.35) > self._rough_fine)
        mats_are_rough = trash_is_rough if len(trash) >= _LEAST_CELLS else self._rough_fine < _MAT_GRAIN
        self.shows_misses = self.mirror or mats_are_rough
        """Whether trash that the model misses would stand out by its grain."""
        self._judges_trash = taught and trash_is_rough
        self._smoothest_water = 0.3 * fine if taught and not self.shows_misses else 0

    def examine(self, frame: Appearance, seen: Visibility, mat: Array, *, usual_light: bool) -> Unrecognised:
        """`mat` is the share of each cell that was trash in the last measured frame. There, water needs most proof."""
        water = frame.water * (self._catchment & ~self._fixed)
        contrast = min(max(seen.bank_contrast, _LEAST_CONTRAST), 1)
        fine, coarse = _patches(frame.fine) / contrast, _patches(frame.coarse) / contrast
        steps = colour_steps(frame.colour)
        shine = self._shine(frame, water) & (mat < 0.5)

        rough = self._beyond_usual(frame, fine * ~shine, steps)
        if self._wants_mirror and water.max() >= 0.5 and quantile(frame.fine[water >= 0.5], _CALMEST) > _MIRROR:
            rough = frame.fine > _MIRROR  # The model has only seen calm water, and has not yet measured this.
        if self.mirror:
            rough |= (mat >= 0.5) & ((fine > 0.7 * self._rough_fine) | (coarse > self._rough_coarse))
        odd = (mat >= 0.5) & (frame.darkest >= _WHITED_OUT)
        if self._colours is not None:
            unknown = ~(shine | self._colours[steps]) & (water > 0)
            if unknown.any():
                odd |= unknown & ~self._colours[colour_steps(seen.corrected(frame.colour))]
        odd = cv2.medianBlur(odd.view(np.uint8), 3).view(bool) & ~rough
        around = _around(frame.fine) / contrast
        # In poor light a model may take water for trash, so there any new trash needs a mat's grain.
        suspect = self._judges_trash | ((mat < 0.5) & (not usual_light))
        smooth = cv2.morphologyEx(frame.trash * (suspect & (around < 0.6 * self._rough_fine)), cv2.MORPH_OPEN, _AROUND)
        smooth += water * ((around < self._smoothest_water) & ~odd)
        return Unrecognised(water * rough, water * odd, smooth * self._catchment)

    def _shine(self, frame: Appearance, water: Array) -> Mask:
        """Sun, cloud and glitter on the water. A pale mat differs by its dark gaps, or by its many hues."""
        if not self.mirror or water.max() < 0.5:
            return np.zeros(water.shape, bool)
        red, green, blue = cv2.split(frame.colour)
        grey = (red + green + blue) / 3
        own = quantile(grey[water >= 0.5], 0.3)
        chroma = cv2.max(cv2.max(red, green), blue) - cv2.min(cv2.min(red, green), blue)
        shine = (grey > own + _SHINE) & (_around(frame.darkest) > own - _SHINE) & (chroma < _PALE * grey)
        hue = cv2.merge([red - green, blue - green])
        mottle = cv2.blur(cv2.transform(np.abs(hue - cv2.blur(hue, (3, 3))), np.ones((1, 2))), (3, 3))
        shine = cv2.dilate(shine.view(np.uint8), _AROUND).view(bool) & (mottle < _MOTTLED)  # With the troughs between.
        glitter = (water * (shine & (frame.fine > self._rough_fine))).sum()
        return np.asarray(shine & (glitter <= _MOST_SHINE * area(self._catchment)))

    def _beyond_usual(self, frame: Appearance, fine: Array, steps: Array) -> Mask:
        """The rough cells that are over what known frames have: their rails and ripples, or weed that was labelled."""
        water = frame.water * self._catchment
        rough = fine > self._rough_fine
        colours, total = colour_shares(steps, water * rough), water.sum()
        usual = self._usual_rough * total
        if colours.sum() > usual:
            usual = max([usual, *(min(share * total, colours[own].sum()) for share, own in self._taught_rough)])
        excess, candidates = round(colours.sum() - usual), fine[rough & ~self._fixed & (water >= 0.5)]
        if excess >= len(candidates):
            return rough
        return fine > quantile(candidates, 1 - excess / len(candidates)) if excess > 0 else np.zeros_like(rough)

    def _waters(self, frames: Sequence[Appearance]) -> list[tuple[Appearance, Mask]]:
        """Each frame that has any, with its water in this catchment or, if it is of another view, wherever it is."""
        waters = []
        for frame in frames:
            water, catchment = frame.water > 0.75, resize_mask(self._catchment, frame.size_wh)
            if area(water & catchment) > 0.1 * area(catchment):
                water &= catchment
            if area(water) >= _LEAST_CELLS:
                waters.append((frame, water))
        return waters

    def _rough_shares(self, waters: Sequence[tuple[Appearance, Mask]]) -> list[float]:
        return [area(self._rough(frame, water)) / area(water) for frame, water in waters] or [0.0]

    def _rough(self, frame: Appearance, water: Mask) -> Mask:
        """In a known frame. Its glitter would only excuse a mat of that size."""
        rough = water & (_patches(frame.fine) > self._rough_fine)
        return rough & ~self._shine(frame, water) if area(rough) > _LEAST_CELLS else rough

    def _rough_colours(self, frame: Appearance, water: Mask) -> tuple[float, Mask]:
        """How much of a frame's water is rough, and in which colours."""
        rough = self._rough(frame, water)
        return area(rough) / area(water), widened(colour_shares(colour_steps(frame.colour), rough) > 1, 0)


def _around(values: Array) -> Array:
    return cv2.medianBlur(values, 3)


def _patches(grain: Array) -> Array:
    """Without lone rough cells: one thing adrift changes no figure."""
    return np.minimum(grain, _around(grain))
