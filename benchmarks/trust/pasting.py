"""Real mats and a real boat, pasted over another camera's catchment."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from edge.arrays import Mask, Rect, Rgb, size_of
from edge.capture.decode import Frame

_TILE = 160
_TILES_ACROSS = 10
_LEAST_MAT = 0.9


def mat_tiles(folder: Path, most: int = 60) -> list[Rgb]:
    """Squares of the lake's frames that people labelled as trash, one from each frame that has any."""
    tiles = []
    for path in sorted((folder / "masks").iterdir()):
        mask = Frame.parse(path.read_bytes()).pixels()[..., 0] > 127
        filled = cv2.blur(mask.astype(np.float32), (_TILE, _TILE), anchor=(0, 0))[:-_TILE, :-_TILE]
        _, share, _, (x, y) = cv2.minMaxLoc(filled)
        if share >= _LEAST_MAT:
            picture = folder / "images" / f"{path.stem.removesuffix('_mask')}.jpg"
            tiles.append(Frame.parse(picture.read_bytes()).pixels()[y : y + _TILE, x : x + _TILE].copy())
        if len(tiles) == most:
            break
    return tiles


def paste_mat(image: Rgb, catchment: Mask, share: float, tiles: Sequence[Rgb], rng: Generator) -> Rgb:
    """A mat over that share of the catchment, made of three of the tiles."""
    width, height = size_of(image)
    chosen = [tiles[index] for index in rng.integers(len(tiles), size=3)]
    rows = [
        np.hstack([np.rot90(chosen[rng.integers(3)], rng.integers(4)) for _ in range(_TILES_ACROSS)])
        for _ in range(-(-_TILES_ACROSS * height // width))
    ]
    mat = cv2.resize(np.vstack(rows), (width, height), interpolation=cv2.INTER_AREA)
    return np.where(_part(catchment, share, rng)[..., None], mat, image)


def paste_boat(image: Rgb, catchment: Mask, share: float, boat: Rgb, rng: Generator) -> Rgb:
    """A picture that a boat fills, over that share of the catchment."""
    hidden = _part(catchment, share, rng)
    rect, result = Rect.around(hidden), image.copy()
    fitted = cv2.resize(boat[:, :: rng.choice([1, -1])], rect.size_wh, interpolation=cv2.INTER_AREA)
    result[hidden] = fitted[hidden[rect.slices]]
    return result


def _part(catchment: Mask, share: float, rng: Generator) -> Mask:
    """That share of the catchment, at one side of it, with a ragged edge."""
    height, width = catchment.shape
    heading = rng.uniform(0, 2 * np.pi)
    ragged = cv2.resize(rng.standard_normal((9, 16), np.float32), (width, height), interpolation=cv2.INTER_CUBIC)
    depth = np.cos(heading) * np.arange(width) + np.sin(heading) * np.arange(height)[:, None] + 0.015 * width * ragged
    return np.asarray(catchment & (depth < np.quantile(depth[catchment], share)))
