"""How well a view's fixed scenery shows, against earlier frames of it. Fog, drops, dusk and flare all change that."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Array, Mask, area
from edge.checks.appearance import AROUND, Appearance, quantile

_TEXTURED = 1.5
"""Fine grain, in grey levels. Calm water has 0.3."""
_STRONGEST_SHARE, _LEAST_CELLS = 0.12, 20
"""The light is judged on the cells with most detail. Burned-in text, which no fog dims, is far fewer."""
_BANK_CELLS, _BANK_SHARE = 3, 0.5
"""The bank is the scenery this near to the catchment, if this share of it is fixed."""
_DIMMED = 0.72
"""Of the broad contrast. Over a real day it stayed above that."""
_BLURRED = 0.55
"""A shadow takes fine and coarse grain alike. Blur leaves under this much of the fine, for the coarse that is left."""
_COVERED = 0.4
"""Of its grain, for the light that it has: what a cell keeps behind dirt. In a shadow it keeps all."""
_LEAST_SPLASHES = 3
"""Weed that drifts off a bank leaves one smooth patch, and so does a parked van."""


class Limits(NamedTuple):
    """Of `Visibility`'s figures."""

    least_contrast: float
    least_clarity: float
    darkest: float
    most_cast: float
    most_blurred: float
    most_streaks: float = math.inf


@dataclass(frozen=True)
class Visibility:
    """Against the usual. Over a real day, contrast stayed within 0.87 to 1.4, cast under 0.15 and blur under 0.11."""

    contrast: float = 1.0
    bank_contrast: float = 1.0
    """Next to the catchment, where it is lower still under a flare or a patch of fog."""
    blurred: float = 0.0
    """The share of the scenery."""
    light: tuple[float, ...] = (1, 1, 1)
    """The scenery's red, green and blue."""
    usual_light: tuple[float, ...] = (1, 1, 1)
    broad_contrast: float = 1.0
    """Between cells. Streaks of rain put back fine grain that their veil takes, but not this."""
    cover: tuple[float, ...] | None = None
    """The colour of smooth splashes that cover parts of the scenery."""

    @property
    def brightness(self) -> float:
        return sum(self.light) / sum(self.usual_light)

    @property
    def clarity(self) -> float:
        """Contrast for the light that there is: a dull day leaves it at 1, and a veil lowers it."""
        return max(self.bank_contrast / self.brightness, 1e-3)

    @property
    def cast(self) -> float:
        """How far the light's colour is off: about the share by which one channel has gained on another."""
        gains = [now / usual for now, usual in zip(self.light, self.usual_light, strict=True)]
        return math.log(max(gains) / min(gains))

    def problem(self, limits: Limits) -> str | None:
        if self.brightness < limits.darkest:
            return f"the light is only {self.brightness:.0%} of the usual, as at dusk"
        if self.blurred > limits.most_blurred:
            return f"{self.blurred:.0%} of the scenery is blurred: drops or dirt on the glass, or lost focus"
        cast = self.cast / limits.most_cast
        veil = math.log(min(self.clarity, 1)) / math.log(limits.least_clarity)
        is_past = math.hypot(cast, veil) > 1  # A low sun brings some of each.
        if self.contrast < limits.least_contrast or (is_past and veil >= min(cast, 1)):
            left = min(self.contrast, self.clarity)
            return f"the scenery has only {left:.0%} of its usual contrast: fog, rain, flare or a misted lens"
        if self.broad_contrast < _DIMMED and self.contrast > limits.most_streaks * self.broad_contrast:
            return "the scenery is dim behind fine streaks or specks: heavy rain or snow"
        return "the light has a strong colour: low sun, a lamp or a wrong white balance" if is_past else None

    def corrected(self, colour: Array) -> Array:
        """(..., 3) colours as they would be in the usual light, without its veil."""
        gain, clarity = np.divide(self.light, self.usual_light), np.clip(self.contrast / self.brightness, 0.1, 1)
        veil = np.multiply(self.usual_light, 1 - 1 / clarity)
        return cv2.transform(colour, np.c_[np.diag(1 / (gain * clarity)), veil])


class UsualScenery:
    """What the `scenery` cells looked like in earlier frames of the view, of which there is at least one."""

    def __init__(self, frames: Sequence[Appearance], scenery: Mask, catchment: Mask) -> None:
        fine = np.array([frame.fine_around for frame in frames])
        self._fine = _middle(fine) + 1e-3
        self._coarse = _middle(np.array([frame.coarse_around for frame in frames])) + 1e-3
        self._grey = _middle(np.array([frame.grey_around for frame in frames]))
        self._scenery = scenery
        self._fixed = scenery & np.all([frame.far_from_trash for frame in frames], 0) & (fine.min(0) > _TEXTURED)
        around = np.ones((2 * _BANK_CELLS + 1,) * 2, np.uint8)
        bank = cv2.dilate(catchment.view(np.uint8), around).view(bool) & ~catchment & scenery
        self._bank = bank & self._fixed & (area(bank & self._fixed) > _BANK_SHARE * area(bank))
        self._strongest_share = min(area(self._fixed) / scenery.size, _STRONGEST_SHARE)
        self._each = [self._strongest(frame) for frame in frames]
        self._usual = np.median(self._each, 0).tolist()

    def compare(self, frame: Appearance) -> Visibility:
        """A view with next to no fixed scenery always looks as usual."""
        fixed, bank = self._fixed & frame.far_from_trash, self._bank & frame.far_from_trash
        if area(fixed) < _LEAST_CELLS:
            return Visibility()
        (grain, broad, *light), (usual_grain, usual_broad, *usual_light) = self._strongest(frame), self._usual
        contrast = grain / usual_grain
        fine, coarse = frame.fine_around / self._fine, frame.coarse_around / self._coarse
        sharp = max(contrast, quantile(coarse[fixed], 0.65))
        unmasked = fixed & frame.far_from_masks
        blurred = unmasked & (fine < _BLURRED * np.minimum(coarse, sharp))
        bank_contrast = min(contrast, quantile(fine[bank], 0.35)) if area(bank) >= _LEAST_CELLS else contrast
        blur = area(blurred) / max(area(unmasked), _LEAST_CELLS)
        seen = Visibility(contrast, bank_contrast, blur, tuple(light), tuple(usual_light), broad / usual_broad)
        shade = np.minimum(frame.grey_around / (self._grey * seen.brightness), 1)
        covered = fixed & (np.maximum(fine, coarse) < _COVERED * min(contrast, 1) * shade)
        return replace(seen, cover=_splash_colour(frame, covered))

    def against_each(self, seen: Visibility) -> list[Visibility]:
        """What `compare` found, against each of the earlier frames in place of their usual."""
        usual_grain, usual_broad, *_ = self._usual
        return [
            replace(
                seen,
                contrast=seen.contrast * usual_grain / grain,
                bank_contrast=seen.bank_contrast * usual_grain / grain,
                broad_contrast=seen.broad_contrast * usual_broad / broad,
                usual_light=tuple(light),
            )
            for grain, broad, *light in self._each
        ]

    def _strongest(self, frame: Appearance) -> list[float]:
        """The grain, broad contrast, red, green and blue of the cells with most detail, wherever they are."""
        fine = frame.fine_around * (self._scenery & frame.far_from_trash)
        strongest = fine >= quantile(fine, 1 - self._strongest_share)
        colour = cv2.mean(frame.colour, strongest.view(np.uint8))[:3]
        broad = cv2.mean(frame.broad, strongest.view(np.uint8))[0]
        return [quantile(fine[strongest], 0.5) + 1e-3, broad + 1e-3, *(level + 1 for level in colour)]


def _splash_colour(frame: Appearance, covered: Mask) -> tuple[float, ...] | None:
    """None unless enough cells are covered, in several places."""
    if area(covered) < _LEAST_CELLS:
        return None
    splashes = cv2.connectedComponents(cv2.dilate(covered.view(np.uint8), AROUND))[0] - 1
    return tuple(np.median(frame.colour[covered], 0).tolist()) if splashes >= _LEAST_SPLASHES else None


def _middle(maps: Array) -> Array:
    return np.asarray(np.sort(maps, 0)[len(maps) // 2])
