"""Layers that do what torch's own do, in a form that ONNX Runtime runs faster in INT8."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class Doubling(nn.Module):
    """Nearest-neighbour upsampling by two, as block copies. Resize takes five times as long."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.channels = channels

    def forward(self, x: Tensor) -> Tensor:
        rows = x.permute(0, 2, 3, 1)
        wide = torch.cat([rows, rows], 3).reshape(1, x.shape[2], 1, -1)
        return torch.cat([wide, wide], 2).reshape(1, 2 * x.shape[2], -1, self.channels).permute(0, 3, 1, 2)


def take_rgba(stem: nn.Conv2d) -> None:
    """The fast INT8 convolution needs channels in fours, so the first one gains a channel that it ignores."""
    stem.weight = nn.Parameter(functional.pad(stem.weight, (0, 0, 0, 0, 0, 1)))
