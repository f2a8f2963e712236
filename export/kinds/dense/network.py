"""A pretrained encoder under a light feature pyramid."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from edge.segment.kinds.dense import CELL
from export.graphs.layers import Doubling, take_rgba
from export.kinds.dense.encoder import stem_of

_DEEP_WIDTHS, _SHALLOW_WIDTHS = (32, 64, 64, 64), (32, 32, 64)
"""The pyramid's channels, from 1/4 of the picture to its coarsest level."""
_COARSE_LEVEL = 2
_FIRST_LOGIT = -2.0
"""Most pixels are not trash, so training starts from there."""


class Decoder(nn.Module):
    """Feature maps to (N, classes * 16, H / 4, W / 4): the logits of each cell's 4x4 pixels."""

    def __init__(self, encoder: nn.Module, classes: int) -> None:
        super().__init__()
        with torch.no_grad():
            fine, *channels = (level.shape[1] for level in encoder(torch.zeros(1, 3, 64, 64)))
        is_deep = len(channels) == len(_DEEP_WIDTHS)
        self.widths = _DEEP_WIDTHS if is_deep else _SHALLOW_WIDTHS
        width = self.widths[0]
        self.stride = 2 * 2 ** len(channels)
        self.detail = _layer(fine, width, 2, stride=2) if is_deep else None
        """Reads the level at 1/2. A shallow encoder is trained freely, so it carries that detail down itself."""
        self.lateral = nn.ModuleList(_layer(a, b, 1) for a, b in zip(channels, self.widths, strict=True))
        self.lift = nn.ModuleList(_layer(coarser, finer, 3) for finer, coarser in pairwise(self.widths))
        self.double_up = nn.ModuleList(nn.Upsample(scale_factor=2.0) for _ in self.lift)
        logits: Any = nn.Conv2d(width, classes * CELL**2, 1)
        nn.init.constant_(logits.bias, _FIRST_LOGIT)
        self.head = nn.Sequential(_layer(width, width, 3), logits)

    def favour_trash(self, bias: float) -> None:
        logits: Any = self.head[-1]
        logits.bias.data[: CELL**2] += bias

    def pyramid(self, levels: list[Tensor]) -> list[Tensor]:
        """From 1/4 of the picture to the coarsest. Each level holds what the coarser ones found."""
        features = levels[1:]
        merged = [self.lateral[-1](features[-1])]
        for level in reversed(range(len(self.lift))):
            merged.insert(0, self.double_up[level](self.lift[level](merged[0])) + self.lateral[level](features[level]))
        return merged

    def cells(self, levels: list[Tensor], pyramid: list[Tensor]) -> Any:
        return self.head(pyramid[0] if self.detail is None else pyramid[0] + self.detail(levels[0]))

    def forward(self, levels: list[Tensor]) -> Any:
        return self.cells(levels, self.pyramid(levels))


class DenseNet(nn.Module):
    """Takes (N, 3, H, W) in 0..1."""

    def __init__(self, encoder: nn.Module, decoder: Decoder) -> None:
        super().__init__()
        self.encoder = encoder
        self.decoder = decoder

    def forward(self, images: Tensor) -> Any:
        return self.decoder(self.encoder(images))


class Learner(nn.Module):
    """The network as it is trained. It gives each pixel's logits, and the trash logits of the level at 1/16."""

    def __init__(self, encoder: nn.Module, decoder: Decoder, dropout: float) -> None:
        super().__init__()
        self.encoder = encoder
        self.decoder = decoder
        self.dropout = nn.Dropout2d(dropout)
        self.coarse_head = nn.Conv2d(decoder.widths[_COARSE_LEVEL], 1, 1)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        levels = [self.dropout(level) for level in self.encoder(images)]
        pyramid = self.decoder.pyramid(levels)
        logits = functional.pixel_shuffle(self.decoder.cells(levels, pyramid), CELL)
        return logits.contiguous(), self.coarse_head(pyramid[_COARSE_LEVEL])


class Deployed(nn.Module):
    """The network as the box runs it: RGBA bytes in, and channels last on both sides."""

    def __init__(self, network: DenseNet) -> None:
        super().__init__()
        self.network = network
        self.stride = network.decoder.stride
        take_rgba(stem_of(network.encoder))
        network.decoder.double_up = nn.ModuleList(map(Doubling, network.decoder.widths[:-1]))

    def forward(self, images: Tensor) -> Any:
        return self.network(images.float().permute(0, 3, 1, 2) / 255).permute(0, 2, 3, 1)


def _layer(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))
