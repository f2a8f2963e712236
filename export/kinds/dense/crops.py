"""Training crops, drawn where there is most to learn, with more trash on them and under other light."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from numpy.random import Generator

from edge.arrays import Array, Rgb, size_of
from edge.system.parallel import map_in_order
from export.kinds.dense import mats
from export.kinds.dense.examples import KNOWN, Example
from export.kinds.dense.light import relight
from export.kinds.dense.painting import blend, noise
from export.kinds.dense.recipe import Recipe

type Batch = tuple[Array, Array, Array]
"""Images (N, H, W, 3) and targets (N, H, W, 4), both uint8, and which of them know water (N)."""

# The share of crops that are each of these.
_ON_TRASH = 0.5
_UNWARPED = 0.5

_MATS = 12
_MOST_ZOOM = 1.35
_MOST_TURN = 0.35
_MOST_SHIFT = 0.35
"""How far a crop's middle lies from its spot, in crops. It is also how near it may come to the frame's edge."""


class Cropper:
    """A batch depends only on the seed and the step, so a run that is taken up again goes on as it would have."""

    def __init__(self, recipe: Recipe, examples: Sequence[Example]) -> None:
        self._recipe = recipe
        self._examples = examples
        self._with_trash = [example for example in examples if len(example.trash_spots)]
        rng = np.random.default_rng(recipe.seed)
        self._mats = [mats.grow_mat(self._with_trash, rng) for _ in range(_MATS)]
        self._all_trash = np.tile(np.array([255, 0, 0, 255], np.uint8), (recipe.crop, recipe.crop, 1))

    def batches(self, steps: range) -> Iterator[Batch]:
        """They are made on another thread, a little ahead of their use."""
        return map_in_order(lambda step, _: self.batch(step), steps, 1)

    def batch(self, step: int) -> Batch:
        rng = np.random.default_rng([self._recipe.seed, step])
        images, targets, knows_water = zip(*(self._draw(rng) for _ in range(self._recipe.batch)), strict=True)
        return np.stack(images), np.stack(targets), np.array(knows_water)

    def _draw(self, rng: Generator) -> tuple[Rgb, Array, bool]:
        image, target, knows_water = self._crop(rng, on_trash=rng.random() < _ON_TRASH)
        if rng.random() < self._recipe.pasted:
            other_image, other_target, _ = self._crop(rng, on_trash=True)
            share = other_target[..., 0] / np.float32(255) * (other_target[..., KNOWN] / np.float32(255))
            image, target = self._cover(image, target, other_image, share)
        if rng.random() < self._recipe.matted:
            image, target = self._cover(image, target, *self._mat(rng))
        return relight(image, rng, self._recipe.relit), target, knows_water

    def _crop(self, rng: Generator, *, on_trash: bool) -> tuple[Rgb, Array, bool]:
        examples = self._with_trash if on_trash else self._examples
        example = examples[int(rng.integers(len(examples)))]
        spot = rng.choice(example.trash_spots if on_trash else example.other_spots)
        middle = spot + rng.uniform(-_MOST_SHIFT, _MOST_SHIFT, 2) * self._recipe.crop
        image, target = self._warp(rng, middle, example.image, example.target)
        return image, target, example.knows_water

    def _mat(self, rng: Generator) -> tuple[Rgb, Array]:
        """A piece of a mat, and the share of each pixel that it covers."""
        side = self._recipe.crop
        [image] = self._warp(rng, rng.uniform(0, mats.SIDE, 2), self._mats[rng.integers(_MATS)])
        outline = noise(rng, side, 3, 3) + 0.15 * noise(rng, side, side / 8, side / 8) + rng.uniform(-0.5, 1.5)
        return image, (20 * outline).clip(0, 1)

    def _cover(self, image: Rgb, target: Array, trash: Rgb, share: Array) -> tuple[Rgb, Array]:
        """Lay trash over a crop, but not over its boom."""
        share = share * (1 - target[..., 1] / np.float32(255))
        return blend(image, trash, share), blend(target, self._all_trash, share)

    def _warp(self, rng: Generator, middle: Array, *sources: Array) -> list[Array]:
        side = self._recipe.crop
        # Unwarped crops are whole pixels, as sharp as the frames that the model will be shown.
        is_warped = rng.random() >= _UNWARPED
        zoom = _MOST_ZOOM ** rng.uniform(-1, 1) if is_warped else 1
        turn = rng.uniform(-_MOST_TURN, _MOST_TURN) if is_warped else 0
        matrix = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]) * zoom
        matrix *= (rng.choice([-1, 1]), rng.choice([-1, 1, 1, 1]))
        size_wh = np.array(size_of(sources[0]))
        border = np.minimum(_MOST_SHIFT * side * zoom, size_wh / 2)
        warp = np.c_[matrix, (middle.clip(border, size_wh - border) - matrix @ (side / 2, side / 2)).round()]
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return [cv2.warpAffine(own, warp, (side, side), flags=flags, borderMode=cv2.BORDER_REFLECT) for own in sources]
