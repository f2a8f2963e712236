"""The first block of each early stage of a pretrained encoder, and a light decoder."""

import logging
from itertools import pairwise
from typing import Any

import timm
import torch
from torch import Tensor, nn

from edge.errors import UserError
from edge.segment.kinds.dense import CELL
from export.graphs.layers import Doubling, take_rgba
from export.kinds.extras import WeightsUnavailable

_STRIDES = (2, 4, 8, 16)
_WIDTHS = (32, 64, 64)


class DenseNet(nn.Module):
    """(N, 3, H, W) in 0..1 to (N, classes * 16, H / 4, W / 4): the logits of each cell's 4x4 pixels."""

    def __init__(self, encoder: str, classes: int) -> None:
        super().__init__()
        self.encoder = _encoder(encoder.removeprefix("timm/"))
        fine, *channels = self.encoder.feature_info.channels()
        self.detail = _layer(fine, _WIDTHS[0], 2, stride=2)
        self.lateral = nn.ModuleList(_layer(a, b, 1) for a, b in zip(channels, _WIDTHS, strict=True))
        self.lift = nn.ModuleList(_layer(coarser, finer, 3) for finer, coarser in pairwise(_WIDTHS))
        self.double_up = nn.ModuleList(nn.Upsample(scale_factor=2.0) for _ in self.lift)
        self.head = nn.Sequential(_layer(_WIDTHS[0], _WIDTHS[0], 3), nn.Conv2d(_WIDTHS[0], classes * CELL**2, 1))
        # The norm after the first convolution takes the mean away, so only the spread is folded in.
        with torch.no_grad():
            self.stem.weight /= torch.tensor(self.encoder.pretrained_cfg["std"]).view(1, 3, 1, 1)

    @property
    def stem(self) -> Any:
        return next(layer for layer in self.encoder.modules() if isinstance(layer, nn.Conv2d))

    def forward(self, images: Tensor) -> Any:
        fine, *features = self.encoder(images)
        x = self.lateral[-1](features[-1])
        for level in reversed(range(len(self.lift))):
            x = self.double_up[level](self.lift[level](x)) + self.lateral[level](features[level])
        return self.head(x + self.detail(fine))


class Deployed(nn.Module):
    """The network as the box runs it: RGBA bytes in, and channels last on both sides."""

    def __init__(self, network: DenseNet) -> None:
        super().__init__()
        self.network = network
        take_rgba(network.stem)
        network.double_up = nn.ModuleList(map(Doubling, _WIDTHS[:-1]))

    def forward(self, images: Tensor) -> Any:
        return self.network(images.float().permute(0, 3, 1, 2) / 255).permute(0, 2, 3, 1)


def _layer(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _encoder(name: str) -> Any:
    logging.getLogger("timm").setLevel(logging.ERROR)  # It warns of the classifier's unused weights.
    try:
        strides = timm.create_model(name, features_only=True).feature_info.reduction()
        levels = [strides.index(stride) for stride in _STRIDES]
    except RuntimeError, ValueError:
        raise UserError(f"{name} is not a timm encoder with stages from 1/2 to 1/16 of the picture") from None
    try:
        encoder = timm.create_model(name, pretrained=True, features_only=True, out_indices=levels)
    except Exception as error:
        raise WeightsUnavailable(f"cannot get timm/{name} from Hugging Face ({type(error).__name__})") from None
    # Later stages are never read, and a stage's later blocks cost more time than they earn.
    stages = [stage for title, stage in encoder.named_children() if title.startswith("layer")]
    if hasattr(encoder, "blocks"):
        del encoder.blocks[max(level["stage"] for level in encoder.feature_info.get_dicts()) :]
        stages = list(encoder.blocks)
    for stage in stages:
        del stage[1:]
    return encoder
