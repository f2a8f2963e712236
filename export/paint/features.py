"""What pretrained networks see in a picture. It takes seconds, and is done once for each."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
import transformers
from torch.nn import functional

from edge.arrays import Array, Rgb, SizeWH, fit, size_of
from export.kinds.dense.encoder import load_encoder
from export.kinds.dense.recipe import DEFAULT_ENCODER
from export.kinds.foundation.hub import load_pretrained, normalised

DEFAULT_CONTEXT = "facebook/dinov2-small"
_CONTEXT_PX = 784
_DETAIL_PX = 896
_DETAIL_LEVELS = 3
"""Down to 1/8 of the picture. They are all brought to 1/4."""


@dataclass(frozen=True, eq=False)
class Features:
    """Both are (rows, columns, channels) float32, over the whole picture. Each cell's is about 1 long."""

    context: Array
    """What a thing is, on a coarse grid."""
    detail: Array
    """Colour and texture, on the grid that masks are predicted on."""

    @property
    def grid_wh(self) -> SizeWH:
        return size_of(self.detail)

    def at(self, cells: Array) -> Array:
        """(n, channels) of both together, for flat indices into the grid."""
        rows, columns = np.divmod(cells, self.grid_wh[0])
        places = (np.stack([columns, rows], 1) + 0.5) / self.grid_wh * 2 - 1
        context = functional.grid_sample(
            torch.from_numpy(self.context).permute(2, 0, 1)[None],
            torch.from_numpy(places).float()[None, None],
            padding_mode="border",
            align_corners=False,
        )
        return np.hstack([context[0, :, 0].T.numpy(), self.detail[rows, columns]])

    def times(self, weights: Array) -> Array:
        """(rows, columns, n): what `at` gives for each cell, times (channels, n) weights. `n` is 512 at most."""
        split = self.context.shape[2]
        coarse = cv2.resize(self.context @ weights[:split], self.grid_wh).reshape(*self.detail.shape[:2], -1)
        return np.asarray(coarse + self.detail @ weights[split:])


class Encoder:
    """DINOv2 for context, and the first stages of `dense`'s own encoder for detail."""

    def __init__(self, context: str = DEFAULT_CONTEXT) -> None:
        self._context = load_pretrained(transformers.Dinov2Model, context)
        self._detail = load_encoder(DEFAULT_ENCODER, is_deep=False)

    @torch.inference_mode()
    def encode(self, image: Rgb) -> Features:
        patch = self._context.config.patch_size
        pixels = _scaled(image, _CONTEXT_PX, patch)
        tokens = self._context(normalised(pixels)).last_hidden_state[0, 1:]
        context = functional.normalize(tokens, dim=1).reshape(pixels.shape[1] // patch, pixels.shape[2] // patch, -1)

        colours = _scaled(image, _DETAIL_PX, 16).permute(0, 3, 1, 2) / 255
        levels = [colours, *self._detail(colours)[:_DETAIL_LEVELS]]
        grid = colours.shape[2] // 4, colours.shape[3] // 4
        detail = torch.cat([functional.interpolate(own, grid, mode="bilinear", antialias=True) for own in levels], 1)[0]
        detail = (detail - detail.mean((1, 2), keepdim=True)) / (detail.std((1, 2), keepdim=True) + 1e-3)
        return Features(context.numpy(), (detail / len(detail) ** 0.5).permute(1, 2, 0).contiguous().numpy())


def _scaled(image: Rgb, longest: int, step: int) -> torch.Tensor:
    """(1, H, W, 3), stretched to whole steps."""
    width, height = (max(1, round(side / step)) * step for side in fit(size_of(image), (longest, longest)))
    how = cv2.INTER_AREA if width < image.shape[1] else cv2.INTER_CUBIC
    return torch.from_numpy(cv2.resize(image, (width, height), interpolation=how))[None]
