"""The `dense` kind: one small network that gives every pixel's class."""

import cv2
import numpy as np

from edge.arrays import Array, Mask, Rect, Rgb, SizeWH, at_most, cut_out
from edge.segment.classes import Role, find_roles
from edge.segment.result import Segmentation
from edge.segment.runtime import Runtime

STRIDE_SETTING = "stride"
"""The sides of the graph's input are multiples of this."""
_UNSTATED_STRIDE = 16
CELL = 4
"""The graph gives (1, H / 4, W / 4, classes * 16): for each cell and class, its 4x4 pixels, over 0 if of that class."""


class Dense:
    def __init__(self, runtime: Runtime) -> None:
        self.manifest = runtime.manifest
        self._stride = int(self.manifest.settings.get(STRIDE_SETTING, _UNSTATED_STRIDE))
        longest = self.manifest.size + -self.manifest.size % self._stride
        self._session = runtime.open("model", largest=(1, longest, longest, 4))
        self._roles = find_roles(self.manifest.classes)

    def grid_wh(self, frame_wh: SizeWH) -> SizeWH:
        return at_most(frame_wh, self.manifest.size)

    def segment(self, image: Rgb, window: Rect, *, water: bool = False) -> Segmentation:
        crop = window.snapped(self._stride)
        [[cells]] = self._session.run(images=network_input(image, crop))
        # A cell's row of four booleans moves as one 32-bit word, which makes the shuffle four times cheaper.
        words = (cells > 0).view(np.uint32).reshape(*cells.shape[:2], len(self._roles), CELL)
        inside = crop.within(Rect.whole(image))

        def mask(role: Role) -> Mask:
            whole = np.zeros(image.shape[:2], bool)
            rows = np.ascontiguousarray(words[:, :, self._roles.index(role)].transpose(0, 2, 1))
            whole[inside.slices] = rows.view(bool).reshape(crop.size_wh[::-1])[Rect(0, 0, *inside.size_wh).slices]
            return whole

        barrier = mask("barrier") if "barrier" in self._roles else None
        return Segmentation(mask("trash"), barrier, mask("water") if water and "water" in self._roles else None)


def network_input(image: Rgb, crop: Rect) -> Array:
    return cv2.cvtColor(cut_out(image, crop, 114), cv2.COLOR_RGB2RGBA)[None]
