"""Labelled frames at the model's scale, each with the places that are worth a crop."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge.arrays import Array, Rgb, SizeWH, at_most
from edge.segment.classes import Role
from export.labels.dataset import TRASH, Dataset, Part
from export.labels.sample import Sample

PARTS: dict[Role, tuple[Part, ...]] = {"trash": TRASH, "barrier": ("barrier",), "water": ("water",)}
KNOWN = 3
"""The channel of a target that says which pixels are labelled. Those before it follow PARTS."""
_SPOTS = 256
_SPOT_SPACING = 4


@dataclass(frozen=True, eq=False)
class Example:
    """Spots are (n, 2) x and y."""

    image: Rgb
    target: Array
    """(H, W, 4) uint8: the share of each pixel that each class covers, then KNOWN."""
    knows_water: bool
    trash_spots: Array
    """On outlines of trash, with small patches favoured. Empty if there is none."""
    other_spots: Array
    """Half on detail that might pass for trash, such as weed, glare and boats, and half anywhere."""


def make_example(dataset: Dataset, sample: Sample, size: int) -> Example:
    size_wh = at_most(sample.size_wh, size)
    finer_wh: SizeWH = (3 * size_wh[0], 3 * size_wh[1])

    def share(mask: Array) -> Array:
        return cv2.resize(mask.view(np.uint8) * 255, size_wh, interpolation=cv2.INTER_AREA)

    trash, barrier, water = (share(dataset.mask(sample, finer_wh, *parts).to_mask()) for parts in PARTS.values())
    knows_water = dataset.has("water", [sample])
    if knows_water:
        known = share(dataset.mask(sample, finer_wh, *dataset.parts.values()).to_mask())
        known = cv2.morphologyEx(known, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))  # Seams between polygons.
    else:
        region = dataset.region(dataset.location(sample), finer_wh)
        known = share(region.to_mask()) if region else np.full_like(trash, 255)
    target = np.dstack([trash, cv2.subtract(barrier, trash), cv2.subtract(water, cv2.max(trash, barrier)), known])
    image = sample.pixels(size_wh)
    return Example(image, target, knows_water, _trash_spots(trash), _other_spots(image, target))


def _trash_spots(trash: Array) -> Array:
    outlines, _ = cv2.findContours((trash > 64).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    if not outlines:
        return np.empty((0, 2), int)
    odds = np.concatenate([np.full(len(outline), len(outline) ** -0.3) for outline in outlines])
    return np.random.default_rng(0).choice(np.concatenate(outlines)[:, 0], _SPOTS, p=odds / odds.sum())


def _other_spots(image: Rgb, target: Array) -> Array:
    coarse = np.s_[::_SPOT_SPACING, ::_SPOT_SPACING]
    known = target[coarse][..., KNOWN]
    is_known = known == known.max()
    clear = cv2.dilate(cv2.max(target[..., 0], target[..., 1]) | ~target[..., KNOWN], np.ones((7, 7), np.uint8)) == 0
    detail = cv2.blur(cv2.Laplacian(image[..., 1], cv2.CV_32F) ** 2 * clear, (_SPOT_SPACING, _SPOT_SPACING))
    odds = detail[coarse][is_known].astype(float).clip(1e-3)
    places = np.argwhere(is_known)[:, ::-1] * _SPOT_SPACING
    rng = np.random.default_rng(0)
    return np.concatenate([rng.choice(places, _SPOTS), rng.choice(places, _SPOTS, p=odds / odds.sum())])
