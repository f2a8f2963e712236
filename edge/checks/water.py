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
from edge.checks.appearance import AROUND, Appearance, quantile
from edge.checks.colours import colour_steps, known_colours
from edge.checks.covers import under_dirt, under_glare
from edge.checks.grain import CALMEST, MIRROR, Grain, UsualRoughness, Water, in_patches
from edge.checks.tones import UsualTones
from edge.checks.visibility import Visibility

_MAT_GRAIN = 5.0
"""Taken for a mat's, until one has been seen."""
_ROUGH_UNDER_MAT, _SMOOTHEST_TRASH = 0.7, 0.6
"""Of the level at which water is rough."""
_STILL_MAT = 0.3
"""Of a mat's grain. With less, the boom of an emptied barrier would be taken for what is left of its mat."""
_SMOOTHEST_WATER = 0.3
"""Of the water's own grain, where that is as much as the trash's."""
_LEAST_CONTRAST = 0.25
"""Scaled up any further, a camera's noise would be rough."""
_MOST_NOISE = 0.7
"""Grey levels. So much of the water's grain may be the camera's own, which dim light does not weaken."""
_FAINT = 0.7
"""Of a mat's usual grain in that light. Composited mats kept 0.74 or more, and had under 0.7 in a bank of fog."""
_FAINT_UNTRIED = 0.55
"""Against labelled mats alone, whose outlines are tighter than a model's."""
_SCENERY_IN_FRAME = 0.2
"""The share of a whole frame that may be rough, in a view that is not known. Real rails and banks take about 0.15."""
_LEAST_MAT = 0.05
"""Of the catchment."""
_NEAR_MAT = np.ones((11, 11), np.uint8)
_LEAST_CELLS = 10


@dataclass(frozen=True, eq=False)
class Unrecognised:
    """For each cell of the catchment, the share of it that was not recognised, by cause."""

    rough: Array
    """Called water, but with the grain of a mat."""
    odd_colour: Array
    """Called water and as smooth, but of another colour."""
    smooth: Array
    """Without the grain that trash has, or that this water has."""
    half_found: Array
    """Called water, but just like what is called trash beside it."""
    covered: Array
    """Called water, but behind dirt or glare."""
    veiled: bool
    """The trash that was found is faint for the light on the scenery, so something lies over the water alone."""

    @cached_property
    def cells(self) -> Array:
        return np.asarray(self.rough + self.odd_colour + self.smooth + self.half_found + self.covered)

    @property
    def cause(self) -> str:
        causes = {
            "is too rough for water, yet is not found as trash: a boat, weed, or a mat that it misses": self.rough,
            "has a colour that this water is not known to have": self.odd_colour,
            "is too smooth for what the model takes it to be": self.smooth,
            "is not found as trash, yet looks just like the trash that is": self.half_found,
            "is behind dirt on the glass, or the sun's glare; clean or shade the lens": self.covered,
        }
        return max(causes, key=lambda cause: float(causes[cause].sum()))


class KnownWater:
    """What the water of a catchment looks like.

    Its grain comes from the `first` frames: the model's training frames or, if `taught` is false, the camera's first.
    `later` frames, which the camera has measured, add colours. `placed` frames are surely of this very view, and
    `alike` ones probably.
    """

    def __init__(
        self,
        first: Sequence[Appearance],
        later: Sequence[Appearance],
        placed: Sequence[Appearance],
        alike: Sequence[Appearance],
        catchment: Mask,
        *,
        taught: bool,
    ) -> None:
        later_waters = _waters(later, catchment)
        waters = _waters(first, catchment) or later_waters[:1]  # The first frame may be all trash.
        self._catchment = catchment
        self._waters = [*waters, *later_waters]
        self._taught = taught
        self._untried = taught and not later
        self._grain = grain = Grain.of(waters)
        self._usual = UsualRoughness(grain, waters, later_waters, placed, taught=taught)
        if catchment.all() and not placed:
            self._usual.allow(_SCENERY_IN_FRAME)
        smooth = [(own.steps, cells & (own.fine <= grain.rough_fine)) for own, cells in self._waters]
        self._colours = known_colours(smooth, mirror=grain.mirror) if smooth else None

        trash = np.concatenate([own.fine[own.trash > 0.9] for own in first])
        has_trash = len(trash) >= _LEAST_CELLS
        self._trash_is_rough = has_trash and quantile(trash, CALMEST) > grain.rough_fine
        self.shows_misses = grain.mirror or (self._trash_is_rough if has_trash else grain.rough_fine < _MAT_GRAIN)
        """Whether trash that the model misses would stand out by its grain."""
        self.tones = None if self.shows_misses else UsualTones([*first, *later], alike, catchment)
        mats = [own for frame in (*first, *later) if (own := _mat_grain(frame, catchment)) > _MAT_GRAIN]
        self._mat_grain = float(np.median(mats)) if mats else 0.0

    def examine(self, frame: Appearance, seen: Visibility, mat: Mask, *, usual_light: bool) -> Unrecognised:
        """`mat` is where the last measured frame had trash. There, water needs most proof."""
        open_water = self._catchment & (frame.water >= 0.5)
        covered = under_dirt(frame, open_water, seen, self._waters) | under_glare(frame, open_water, mat)
        mat_contrast = _mat_grain(frame, self._catchment) / self._mat_grain if self._mat_grain else 0
        veiled = 0 < mat_contrast < (_FAINT_UNTRIED if self._untried else _FAINT) * seen.contrast
        contrast = min(max(min(seen.bank_contrast, mat_contrast) if veiled else seen.bank_contrast, _LEAST_CONTRAST), 1)
        fixed = self._fixed(frame, contrast, mat)
        water = frame.water * (self._catchment & ~fixed & ~covered)
        if veiled:  # The rest of the mat is fainter still, and would pass for a cloud's reflection.
            mat = mat | cv2.dilate((frame.trash > 0.9).view(np.uint8), _NEAR_MAT).view(bool)
        shine = self._grain.shine(frame, water >= 0.5) & ~mat
        rough = self._too_rough(frame, contrast, shine, mat, fixed)
        odd = self._odd_colour(frame, seen, (water > 0) & ~shine) & ~rough
        around = cv2.medianBlur(frame.fine, 3) / contrast
        smooth = self._smooth_trash(frame, around, mat, usual_light=usual_light)
        if self._taught and not self.shows_misses:
            smooth += water * ((around < _SMOOTHEST_WATER * self._grain.fine) & ~odd)
        half_found = self.tones.half_found(frame) * ~(rough | odd) if self.tones else np.zeros_like(water)
        smooth *= self._catchment
        return Unrecognised(water * rough, water * odd, smooth, half_found * ~covered, frame.water * covered, veiled)

    def _fixed(self, frame: Appearance, contrast: float, mat: Mask) -> Mask:
        """The cells on or beside a boom or a bank, which are always rough. A thin mat lies there too."""
        least_grain = max(_STILL_MAT * self._mat_grain, self._grain.rough_fine)
        still_mat = mat & (in_patches(frame.fine) > least_grain * contrast)
        return self._usual.fixed & ~still_mat

    def _too_rough(self, frame: Appearance, contrast: float, shine: Mask, mat: Mask, fixed: Mask) -> Mask:
        grain, water = self._grain, frame.water * self._catchment
        if self._untried and grain.mirror:
            own = frame.fine[(water >= 0.5) & ~shine]
            if len(own) and quantile(own, CALMEST) > MIRROR:  # The model has seen only calm water, and this is other.
                return frame.fine > MIRROR
        fine = _in_usual_light(frame, water >= 0.5, contrast)
        rough = self._usual.beyond(fine * ~shine, water, frame.steps, fixed)
        if grain.mirror and mat.any():  # A blurred mat has only its coarse grain left.
            coarse = in_patches(frame.coarse) / contrast
            rough |= mat & ((fine > _ROUGH_UNDER_MAT * grain.rough_fine) | (coarse > grain.rough_coarse))
        return rough

    def _odd_colour(self, frame: Appearance, seen: Visibility, judged: Mask) -> Mask:
        """Neither as it is, nor as it would be in the usual light, is it the water's."""
        if self._colours is None or not (unknown := judged & ~self._colours[frame.steps]).any():
            return np.zeros_like(judged)
        odd = unknown & ~self._colours[colour_steps(seen.corrected(frame.colour))]
        return cv2.medianBlur(odd.view(np.uint8), 3).view(bool)

    def _smooth_trash(self, frame: Appearance, grain: Array, mat: Mask, *, usual_light: bool) -> Array:
        """In poor light any model may take water for trash, so there all new trash needs a mat's grain."""
        suspect = (self._taught and self._trash_is_rough) | (~mat & (not usual_light))
        smooth = suspect & (grain < _SMOOTHEST_TRASH * self._grain.rough_fine)
        return cv2.morphologyEx(frame.trash * smooth, cv2.MORPH_OPEN, AROUND)


def _in_usual_light(frame: Appearance, water: Mask, contrast: float) -> Array:
    """The fine grain, scaled up by the contrast that is lost. The camera's noise is not scaled with it."""
    noise = min(quantile(frame.fine[water], CALMEST), _MOST_NOISE) if water.any() else 0
    return np.asarray(np.sqrt(np.maximum(in_patches(frame.fine) ** 2 - (1 - contrast**2) * noise**2, 0)) / contrast)


def _mat_grain(frame: Appearance, catchment: Mask) -> float:
    """In the fainter part of it. 0 where there are only things adrift."""
    grain = frame.fine[resize_mask(catchment, frame.size_wh) & (frame.trash > 0.9)]
    return quantile(grain, 0.25) if len(grain) >= max(_LEAST_CELLS, _LEAST_MAT * area(catchment)) else 0.0


def _waters(frames: Sequence[Appearance], catchment: Mask) -> list[Water]:
    """Each frame that has any, with its water in this catchment or, if it is of another view, wherever it is."""
    waters = []
    for frame in frames:
        cells, own_catchment = frame.water > 0.75, resize_mask(catchment, frame.size_wh)
        if area(cells & own_catchment) > 0.1 * area(own_catchment):
            cells &= own_catchment
        if area(cells) >= _LEAST_CELLS:
            waters.append(Water(frame, cells))
    return waters
