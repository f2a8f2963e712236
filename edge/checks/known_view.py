"""All that a frame is compared with: the model's training frames, and the camera's own."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Mask, SizeWH, area, resize_mask
from edge.checks.appearance import CELL, Appearance
from edge.checks.view import scenery_mask
from edge.checks.visibility import Limits, UsualScenery, Visibility
from edge.checks.water import KnownWater
from edge.measure.geometry import Geometry
from edge.measure.layout import lay_out

_USUAL = Limits(least_contrast=0.55, least_clarity=0.45, darkest=0.5, most_cast=0.33, most_blurred=0.13)
"""Drawn haze, dull light and warm light stay within these."""
_POOR = Limits(least_contrast=0.25, least_clarity=0.2, darkest=0.3, most_cast=0.9, most_blurred=0.15)
"""Up to these, a frame is measured if a second look agrees. Past them, a mat's grain sinks into the noise."""
_POOR_ON_ROUGH_WATER = _POOR._replace(most_blurred=_USUAL.most_blurred, most_streaks=1.2)
"""Where a miss would not show. Elsewhere, streaks of rain make the water rough."""
_TAUGHT = Limits(
    least_contrast=0.7, least_clarity=0.7, darkest=0.7, most_cast=0.15, most_blurred=0.13, most_streaks=1.2
)
"""So near to one training frame, any light is usual: labelling a dusk teaches the checks as well as the model."""
_HARDEST = 1.3
"""Contrast against the hardest light in training. Within each real recording of foam it rose by 9% at most."""

_DIRECT_SUN = "the light is far harder than in any frame that is known, as in direct sun"

_ALIKE, _SAME_VIEW = 0.3, 0.5
"""Likenesses. Frames of one view have 0.45 to 0.85, and 0.3 or more in fog. Other views of one bridge reach 0.5."""
_ENOUGH_OF_A_VIEW = 3
_KEPT_CONTRAST = 0.75
"""Of the camera's first frame, which is never dropped. Fog that thickens slowly therefore never becomes the usual."""


class Light(NamedTuple):
    seen: Visibility
    unusual: str | None = None
    """What is unusual about it."""
    problem: str | None = None
    """Why it is too poor to measure in."""


class KnownView:
    """`view` is any frame of it. `own` frames tell of its scenery, and those of `history` of its water too."""

    def __init__(
        self,
        view: Appearance,
        geometry: Geometry,
        training: Sequence[Appearance],
        own: Sequence[Appearance],
        history: Sequence[Appearance],
    ) -> None:
        self._scenery, self.catchment = _masks(geometry, view.size_wh)
        likenesses = {frame: view.likeness(frame) for frame in training}
        best = max(likenesses.values(), default=0)
        alike = [frame for frame, likeness in likenesses.items() if likeness >= max(_ALIKE, 0.75 * best)]
        self._taught_here = best >= _SAME_VIEW
        self._taught = UsualScenery(alike, self._scenery, self.catchment) if alike else None
        self._own = UsualScenery(own, self._scenery, self.catchment) if own else None
        self._first = UsualScenery(own[:1], self._scenery, self.catchment) if own[1:] else self._own
        here = alike if self._taught_here else []
        first = (alike if len(alike) >= _ENOUGH_OF_A_VIEW else training) or history[:1]
        self.water = None
        if first:
            self.water = KnownWater(
                first, history, history or here, [*alike, *history], self.catchment, taught=bool(training)
            )
        self.shows_misses = self.water is None or self.water.shows_misses

    def is_as_clear_as_first(self, frame: Appearance) -> bool:
        seen = self._first.compare(frame) if self._first else Visibility()
        return min(seen.contrast, seen.clarity) >= _KEPT_CONTRAST

    def light(self, frame: Appearance) -> Light:
        seen = self._own.compare(frame) if self._own else Visibility()
        is_hard = bool(self.water and self.water.tones and self.water.tones.has_hard_shadows(frame))
        if self._taught and (not self._own or not self.shows_misses or seen.problem(_USUAL)):
            taught = self._taught.compare(frame)
            if self._own or not self._taught_here:  # These are told cell by cell, which takes the very same view.
                taught = replace(taught, blurred=seen.blurred, cover=seen.cover)
            seen = seen if self._own else taught
            each = self._taught.against_each(taught)
            is_hard = is_hard or (not self.shows_misses and all(one.contrast > _HARDEST for one in each))
            if not is_hard and not all(one.problem(_TAUGHT) for one in each):
                return Light(seen)
        unusual = _DIRECT_SUN if is_hard else seen.problem(_USUAL)
        return Light(seen, unusual, seen.problem(_POOR if self.shows_misses else _POOR_ON_ROUGH_WATER))


@lru_cache(maxsize=64)
def _masks(geometry: Geometry, size_wh: SizeWH) -> tuple[Mask, Mask]:
    """The cells of the scenery, and those of the catchment that have no bank in them."""
    layout = lay_out(geometry, (CELL * size_wh[0], CELL * size_wh[1]))
    region, catchment = resize_mask(layout.region, size_wh), resize_mask(layout.catchment, size_wh)
    inner = resize_mask(cv2.erode(layout.region.view(np.uint8), np.ones((CELL + 2,) * 2, np.uint8)).view(bool), size_wh)
    if area(catchment & inner) >= 0.5 * area(catchment):
        catchment = catchment & inner
    return scenery_mask(region), catchment if catchment.any() else np.ones_like(catchment)
