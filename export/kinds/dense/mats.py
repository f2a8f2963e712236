"""Mats piled up from the labelled items. Sites are labelled in quiet weather, before any real mat has come."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from edge.arrays import Array, Rect, Rgb
from export.kinds.dense.examples import Example

SIDE = 256
_PIECE = 64
"""The longest side of a piece. A larger patch of trash gives a part of itself."""
_PIECES = 48
_LAYERS = 3
_MOST_PLACED = 6000
_SHADE = (0.6, 1.1)
_GAP_SHADE = 0.4


def grow_mat(examples: Sequence[Example], rng: Generator) -> Rgb:
    """A square that is all trash. Each of `examples` has some."""
    cut = [_cut_piece(examples[index], rng) for index in rng.integers(len(examples), size=_PIECES)]
    pieces = [
        (cv2.convertScaleAbs(np.rot90(image, turns), alpha=rng.uniform(*_SHADE)), np.rot90(mask, turns).copy())
        for image, mask in cut
        for turns in range(4)
    ]
    reach = SIDE + _PIECE
    mat = np.empty((reach + _PIECE, reach + _PIECE, 3), np.uint8)
    mat[:] = _GAP_SHADE * np.mean([cv2.mean(image, mask)[:3] for image, mask in cut], 0)
    count = min(_MOST_PLACED, int(_LAYERS * reach**2 / np.mean([mask.sum() for _, mask in cut])))
    for index, (x, y) in zip(rng.integers(len(pieces), size=count), rng.integers(reach, size=(count, 2)), strict=True):
        image, mask = pieces[index]
        cv2.copyTo(image, mask, mat[y : y + mask.shape[0], x : x + mask.shape[1]])
    return mat[_PIECE:reach, _PIECE:reach].copy()


def _cut_piece(example: Example, rng: Generator) -> tuple[Rgb, Array]:
    """Some trash, and its mask as uint8."""
    x, y = rng.choice(example.trash_spots)
    window = Rect(x, y, x, y).grown(_PIECE // 2).within(Rect.whole(example.image)).slices
    share = example.target[window][..., 0]
    mask = share > share.max() // 2
    tight = Rect.around(mask).slices
    return example.image[window][tight], mask[tight].astype(np.uint8)
