"""The colours of a river's water, counted in steps of brightness and hue."""

from collections.abc import Iterable

import cv2
import numpy as np

from edge.arrays import Array, Mask

_STEPS = (28, 24, 24)
"""Of brightness, of red against green, and of blue against green."""
_BRIGHTNESS_STEP, _HUE_STEP = 0.12, 0.06
"""Each is a ratio, as light changes colours by ratios: 12% brighter, or 6% redder."""
_BLACK = 12
"""Added to each channel, so that noise in the dark is no hue."""
_TO_STEPS = np.array(
    [
        np.array([1 / 3, 1 / 3, 1 / 3, -np.log(_BLACK)]) / _BRIGHTNESS_STEP,
        [1 / _HUE_STEP, -1 / _HUE_STEP, 0, _STEPS[1] / 2],
        [0, -1 / _HUE_STEP, 1 / _HUE_STEP, _STEPS[2] / 2],
    ]
)
_RARE = 0.01
"""A step that holds under this share of a frame's water may be something adrift, or the rim of a boom."""
_SHADE_STEPS = 4


def colour_steps(colour: Array) -> Array:
    """Each cell's step, as an index. `colour` is (rows, columns, 3) float32 RGB."""
    places = cv2.transform(np.log(np.maximum(colour, 0) + _BLACK), _TO_STEPS).astype(np.int32)
    return np.asarray(np.ravel_multi_index(tuple(places.transpose(2, 0, 1)), _STEPS, mode="clip"))


def colour_shares(steps: Array, weights: Array) -> Array:
    """The sum of the weights in each step."""
    return np.bincount(steps.ravel(), weights.ravel(), np.prod(_STEPS))


def known_colours(frames: Iterable[tuple[Array, Mask]], *, mirror: bool) -> Mask:
    """Which steps are water's, or near enough. Each frame is its cells' steps, and those that are water.

    Water that is a `mirror` also takes its colour from the sky, and from the shade.
    """
    seen = np.zeros(np.prod(_STEPS), bool)
    for steps, water in frames:
        seen |= colour_shares(steps[water], water[water]) > _RARE * water.sum()
    known = widened(seen, 3 if mirror else 1).reshape(_STEPS)
    for _ in range(_SHADE_STEPS if mirror else 0):
        known[:-1] |= known[1:]
    return known.ravel()


def widened(steps: Mask, hue_steps: int) -> Mask:
    """With one more step of brightness on each side, and so many of hue."""
    wide = steps.reshape(_STEPS).copy()
    for axis in (0, *(1, 2) * hue_steps):
        along = wide.swapaxes(0, axis)
        along[1:] |= along[:-1]
        along[:-1] |= along[1:]
    return wide.ravel()
