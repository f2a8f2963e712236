"""A random forest on each pixel's colour: the paper's baseline."""

import cv2
import numpy as np

from edge.arrays import Array, Mask, Rect, Rgb, SizeWH, at_most
from edge.segment.classes import Role, find_roles
from edge.segment.result import Segmentation
from edge.segment.runtime import Runtime

_COLOURS = 1 << 24


class Forest:
    def __init__(self, runtime: Runtime) -> None:
        self.manifest, self._session = runtime.manifest, runtime.open("model")
        self._roles = find_roles(self.manifest.classes, self.manifest.trash_class)

    def grid_wh(self, frame_wh: SizeWH) -> SizeWH:
        return at_most(frame_wh, self.manifest.size)

    def segment(self, image: Rgb, window: Rect, *, water: bool = False) -> Segmentation:
        codes = colour_codes(image[window.slices])
        # A frame has far fewer colours than pixels, and each need only be classified once.
        table = np.zeros(_COLOURS, np.uint8)
        table[codes] = 1
        present = np.flatnonzero(table.view(bool)).astype(np.uint32)
        [votes] = self._session.run(colours=code_colours(present))
        table[present] = votes.argmax(1)
        labels = table[codes]

        def mask(role: Role) -> Mask:
            whole = np.zeros(image.shape[:2], bool)
            for index in (index for index, own in enumerate(self._roles) if own == role):
                whole[window.slices] |= labels == index
            return whole

        barrier = mask("barrier") if "barrier" in self._roles else None
        return Segmentation(mask("trash"), barrier, mask("water") if water and "water" in self._roles else None)


def colour_codes(image: Rgb) -> Array:
    """(H, W) uint32: each pixel's colour as one number."""
    return np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2RGBA).view("<u4")[..., 0] & (_COLOURS - 1))


def code_colours(codes: Array) -> Array:
    """(N, 3) float32 red, green and blue."""
    return codes.astype("<u4").view(np.uint8).reshape(-1, 4)[:, :3].astype(np.float32)
