"""The pixels of one PNG mask, in whichever mode it was saved."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from edge.arrays import Array, Mask, SizeWH
from edge.errors import UserError

type Colour = tuple[int, int, int]

BLACK: Colour = (0, 0, 0)
WHITE: Colour = (255, 255, 255)
SAME_COLOUR = 32
"""How far a channel may stray and still be the same paint, as after a trip through JPEG."""
_SOLID_PX = 2
"""A pixel is solid if those this far to its right and below it match it. A smoothed edge is thinner."""
_GREYS = np.arange(256).repeat(3).reshape(-1, 3)


@dataclass(frozen=True, eq=False)
class MaskImage:
    """Every mask as if it had a palette."""

    indices: Array
    """(H, W) unsigned, into `colours`."""
    colours: Array
    """(N, 3) int64, from 0 to 255. What is transparent is black."""
    has_palette: bool = False
    """Whether the indices are the file's own, and so may be class numbers."""

    @classmethod
    def read(cls, path: Path, size_wh: SizeWH) -> MaskImage:
        """`size_wh` is that of the mask's picture."""
        try:
            with Image.open(path, formats=["PNG", "JPEG"]) as image:
                if image.size != size_wh:
                    raise UserError(
                        f"{path} is {image.width}x{image.height}, but its picture is {size_wh[0]}x{size_wh[1]}. "
                        "Use the picture that was labelled, without resizing or turning it"
                    )
                return _from_image(image)
        except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
            raise UserError(f"{path} cannot be read as a PNG mask: {error}") from None

    def numbered(self) -> MaskImage:
        """With class N as grey level N, whatever colour a palette shows it in."""
        return MaskImage(self.indices, _GREYS) if self.has_palette else self

    def on_black(self) -> MaskImage:
        """A palette with no black shows its background, which is entry 0, in some other colour."""
        used = self.colours[: max(2, int(self.indices.max()) + 1)]
        if not self.has_palette or (used.max(1) <= SAME_COLOUR).any():
            return self
        return MaskImage(self.indices, np.vstack([BLACK, self.colours[1:]]))

    def where(self, chosen: Mask) -> Mask:
        """The pixels that have one of the `chosen` colours."""
        if self.indices.dtype != np.uint8:
            return np.asarray(chosen[self.indices])
        return cv2.LUT(self.indices, np.resize(chosen, 256).view(np.uint8)).view(bool)

    def areas(self) -> Counter[Colour]:
        """The pixels of each colour."""
        return self._count(self.indices.ravel())

    def solid_areas(self) -> Counter[Colour]:
        """The pixels of each colour, without specks and smoothed edges."""
        step = _SOLID_PX
        corner = self.indices[:-step, :-step]
        solid = (corner == self.indices[step:, :-step]) & (corner == self.indices[:-step, step:])
        return self._count(corner[solid & (corner == self.indices[step:, step:])])

    def _count(self, indices: Array) -> Counter[Colour]:
        counts = np.bincount(indices[indices > 0], minlength=1)  # Most are 0, and this is several times faster.
        counts[0] = len(indices) - counts.sum()
        used = np.flatnonzero(counts)
        areas: Counter[Colour] = Counter()
        for (red, green, blue), count in zip(self.colours[used].tolist(), counts[used].tolist(), strict=True):
            areas[red, green, blue] += count
        return areas


def _from_image(image: Image.Image) -> MaskImage:
    if image.mode == "P":
        image.apply_transparency()
        entries = np.reshape(image.getpalette("RGBA") or [], (-1, 4))
        colours = np.zeros((256, 3), np.int64)
        colours[: len(entries)] = _flattened(entries)
        return MaskImage(np.asarray(image), colours, has_palette=True)
    if image.mode.startswith("I"):  # 16 bits, which hold either small numbers or the whole range.
        levels = np.asarray(image)
        return MaskImage((levels >> 8 if levels.max() > 255 else levels).astype(np.uint8), _GREYS)
    if image.mode in ("1", "L"):
        return MaskImage(np.asarray(image.convert("L")), _GREYS)
    pixels = np.asarray(image.convert("RGBA")).view(np.uint32).ravel()
    starts = np.flatnonzero(np.r_[True, pixels[1:] != pixels[:-1]])  # Far fewer to sort than the pixels.
    packed, of_run = np.unique(pixels[starts], return_inverse=True)
    indices = of_run.astype(np.min_scalar_type(len(packed))).repeat(np.diff(starts, append=len(pixels)))
    return MaskImage(indices.reshape(image.height, image.width), _flattened(packed.view(np.uint8).reshape(-1, 4)))


def _flattened(rgba: Array) -> Array:
    """Colours as they show over black. Black paint on a clear layer would not show, so it becomes white."""
    rgb = rgba[:, :3].astype(np.int64)
    alpha = rgba[:, 3:].astype(np.int64)
    painted = alpha[:, 0] > 0
    if not painted.all() and not rgb[painted].any():
        return alpha.repeat(3, 1)
    return np.asarray(rgb * alpha // 255)
