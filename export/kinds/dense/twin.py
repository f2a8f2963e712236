"""A twin of a network that shares its weights and gives the same answers, and that a CPU trains faster.

On a CPU, a step's time goes on passes over large feature maps. The twin makes fewer of those.
"""

import copy
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from export.kinds.dense.depthwise import WideDepthwise, is_slow_to_train


def faster_twin[M: nn.Module](network: M) -> M:
    """Each norm stays in the mode that it is in: it learns its statistics, or keeps them."""
    twin = copy.deepcopy(network, {id(tensor): tensor for tensor in (*network.parameters(), *network.buffers())})
    for parent in list(twin.modules()):
        for (name, layer), (norm_name, norm) in pairwise(list(parent.named_children())):
            if type(layer) is nn.Conv2d and layer.bias is None and isinstance(norm, nn.BatchNorm2d):
                setattr(parent, name, _NormedConvolution(layer, norm))
                setattr(parent, norm_name, getattr(norm, "act", nn.Identity()))  # timm's norms may end in one.
    for layer in twin.modules():
        if isinstance(layer, nn.ReLU6):
            layer.inplace = False  # In place, it first copies its input for the gradient.
    return twin


class _NormedConvolution(nn.Module):
    """A convolution and its norm, which is folded into the weights wherever that is exact."""

    def __init__(self, convolution: nn.Conv2d, norm: nn.BatchNorm2d) -> None:
        super().__init__()
        self.convolution = convolution
        self.norm: Any = norm

    def forward(self, x: Tensor) -> Tensor:
        layer, norm = self.convolution, self.norm
        if not norm.training:
            return self._folded(x, norm.running_mean, norm.running_var)
        if _is_pointwise(layer) and layer.out_channels > 2 * layer.in_channels:
            return self._folded(x, *self._statistics_from_input(x))
        unscaled = _convolve(layer, x, layer.weight, None)
        return functional.batch_norm(
            unscaled, norm.running_mean, norm.running_var, norm.weight, norm.bias, True, norm.momentum, norm.eps
        )

    def _folded(self, x: Tensor, mean: Tensor, variance: Tensor) -> Tensor:
        scale = self.norm.weight * (variance + self.norm.eps).rsqrt()
        weight = self.convolution.weight * scale.view(-1, 1, 1, 1)
        return _convolve(self.convolution, x, weight, self.norm.bias - mean * scale)

    def _statistics_from_input(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """A pointwise layer's mean and variance follow from those of its input, which has far fewer channels."""
        pixels = x.permute(0, 2, 3, 1).flatten(0, 2)
        weight = self.convolution.weight.flatten(1)
        middle = pixels.mean(0)
        centred = pixels - middle
        mean = weight @ middle
        variance = (weight @ (centred.T @ centred) * weight).sum(1).clamp(min=0) / len(pixels)
        with torch.no_grad():
            self.norm.running_mean.lerp_(mean, self.norm.momentum)
            self.norm.running_var.lerp_(variance * len(pixels) / (len(pixels) - 1), self.norm.momentum)
        return mean, variance


def _is_pointwise(layer: nn.Conv2d) -> bool:
    return (layer.kernel_size, layer.stride, layer.padding, layer.groups) == ((1, 1), (1, 1), (0, 0), 1)


def _convolve(layer: nn.Conv2d, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    if _is_pointwise(layer):
        return functional.linear(x.permute(0, 2, 3, 1), weight.flatten(1), bias).permute(0, 3, 1, 2)
    if is_slow_to_train(layer):
        wide: Tensor = WideDepthwise.apply(x, weight, bias, layer.stride, layer.padding)
        return wide
    return functional.conv2d(x, weight, bias, layer.stride, layer.padding, layer.dilation, layer.groups)
