"""Training crops, drawn where there is most to learn, under other light and weather."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edge.arrays import Array, Rgb, SizeWH, at_most
from edge.segment.classes import Role
from export.kinds.dense.recipe import Recipe
from export.labels.dataset import TRASH, Dataset, Part
from export.labels.sample import Sample

PARTS: dict[Role, tuple[Part, ...]] = {"trash": TRASH, "barrier": ("barrier",), "water": ("water",)}
KNOWN = 3
"""The channel of a target that says which pixels are labelled. Those before it follow PARTS."""
_SPOTS = 256
_ZOOM = 1.35
_STRANGE_LIGHT, _PASTE, _GLINT, _FOG, _GLARE, _RAIN, _BLUR = 0.25, 0.1, 0.15, 0.25, 0.1, 0.06, 0.1
"""The share of crops that get each."""


@dataclass(frozen=True, eq=False)
class Example:
    image: Rgb
    target: Array
    """(H, W, 4) uint8: the share of each pixel that each class covers, then KNOWN."""
    knows_water: bool
    spots: Array
    """(n, 2) x and y of places to crop around."""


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
    return Example(image, target, knows_water, _spots(image, target))


def _spots(image: Rgb, target: Array) -> Array:
    """Half lie on outlines of trash, a quarter on other detail that might pass for it, and a quarter anywhere."""
    rng, trash = np.random.default_rng(0), target[..., 0]
    known = np.argwhere(target[..., KNOWN] == target[..., KNOWN].max())
    clear = cv2.dilate(cv2.max(trash, target[..., 1]) | ~target[..., KNOWN], np.ones((7, 7), np.uint8)) == 0
    detail = (np.abs(cv2.Laplacian(image[..., 1], cv2.CV_32F), dtype=float) * clear)[tuple(known.T)] ** 2 + 1e-3
    spots = [rng.choice(known[:, ::-1], _SPOTS // 2, p=odds) for odds in (None, detail / detail.sum())]
    outlines, _ = cv2.findContours((trash > 64).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    if outlines:
        weights = np.concatenate([np.full(len(outline), len(outline) ** -0.3) for outline in outlines])
        spots.append(rng.choice(np.concatenate(outlines)[:, 0], _SPOTS, p=weights / weights.sum()))
    return np.concatenate(spots)


class Cropper:
    def __init__(self, recipe: Recipe) -> None:
        self._recipe, self._rng = recipe, np.random.default_rng(recipe.seed)
        self._grain = self._rng.standard_normal((2 * recipe.crop, 2 * recipe.crop, 3), np.float32)

    def batch(self, examples: Sequence[Example]) -> tuple[Array, Array, Array]:
        """Images (N, H, W, 3) and targets (N, H, W, 4), both float32 in 0..1, and who knows water (N)."""
        rng, images, targets, knows_water = self._rng, [], [], []
        for _ in range(self._recipe.batch):
            example, donor = (examples[index] for index in rng.integers(len(examples), size=2))
            image, target = self._crop(example)
            if rng.random() < _PASTE:
                self._paste(image, target, *self._crop(donor))
            if rng.random() < _GLINT:
                self._glint(image, target)
            images.append(self._weather(image))
            targets.append(target)
            knows_water.append(example.knows_water)
        return np.stack(images), np.stack(targets), np.array(knows_water)

    def _crop(self, example: Example) -> tuple[Array, Array]:
        rng, side = self._rng, self._recipe.crop
        centre = example.spots[rng.integers(len(example.spots))] + rng.uniform(-0.3, 0.3, 2) * side
        # Half of the crops are whole pixels, as sharp as the frames that the model will be shown.
        plain = rng.random() < 0.5
        zoom, turn = (1, 0) if plain else (_ZOOM ** rng.uniform(-1, 1), rng.uniform(-0.35, 0.35))
        matrix = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]) * zoom
        matrix *= (rng.choice([-1, 1]), rng.choice([-1, 1, 1, 1]))
        warp = np.c_[matrix, (centre - matrix @ (side / 2, side / 2)).round()]
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        image, target = (
            cv2.warpAffine(source, warp, (side, side), flags=flags, borderMode=cv2.BORDER_REFLECT).astype(np.float32)
            / 255
            for source in (example.image, example.target)
        )
        return image, target

    def _paste(self, image: Array, target: Array, other_image: Array, other_target: Array) -> None:
        """Lay another crop's trash over this one, but not over its boom."""
        share = other_target[..., :1] * other_target[..., KNOWN:] * (1 - target[..., 1:2])
        image += share * (other_image - image)
        target += share * (np.array([1, 0, 0, 1], np.float32) - target)

    def _glint(self, image: Array, target: Array) -> None:
        """Sun on ripples: a field of small white flecks, on whatever is not trash or boom."""
        rng, side = self._rng, self._recipe.crop

        def field(columns: float, rows: float) -> Array:
            coarse = rng.standard_normal((int(rows), int(columns)), np.float32)
            return cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC)

        ripples = field(side / rng.uniform(2, 7), side / rng.uniform(1.5, 4))
        flecks = (ripples + 0.8 * field(4, 4) - rng.uniform(0.8, 2)) * rng.uniform(1, 4)
        share = (flecks.clip(0, 1) * (1 - target[..., 0] - target[..., 1]))[..., None]
        image += share * (1 - image) + rng.uniform(0, 0.03) * ripples[..., None]

    def _weather(self, image: Array) -> Array:
        rng, side = self._rng, self._recipe.crop
        fog = rng.uniform(0, 0.5) * (rng.random() < _FOG)
        strange = 4 if rng.random() < _STRANGE_LIGHT else 1  # As at dusk, or on a river never seen.
        gains = np.exp(rng.uniform(-0.3, 0.2) + strange * rng.uniform(-0.1, 0.07, 3)) * (1 - fog)
        vivid = rng.uniform(0.75, 1.2)
        colours = gains[:, None] * (vivid * np.eye(3) + (1 - vivid) / 3)
        image = cv2.transform(image, np.c_[colours, np.full(3, fog * rng.uniform(0.6, 0.95))])
        if rng.random() < _GLARE:
            x, y = (np.exp(-(((np.arange(side) - rng.uniform(0, side)) / rng.uniform(5, 40)) ** 2)) for _ in "xy")
            image += (rng.uniform(0.2, 0.8) * np.outer(y, x)).astype(np.float32)[..., None]
        if rng.random() < _RAIN:
            streaks, slant = image.copy(), rng.uniform(-5, 5)
            lines = rng.uniform(0, side, (30, 1, 2)) + np.array([[0, 0], [slant, 12]])
            cv2.polylines(streaks, list(lines.astype(np.int32)), False, (0.9, 0.9, 0.9))
            image = cv2.addWeighted(image, 0.8, streaks, 0.2, 0)
        if rng.random() < _BLUR:
            image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.3, 0.9))
        top, left = rng.integers(side, size=2)
        grain = self._grain[top : top + side, left : left + side] * rng.uniform(0, 0.01)
        return np.asarray(image + grain).clip(0, 1)
