"""A twin of an encoder that shares its weights, and that a CPU trains faster."""

import copy
from itertools import pairwise
from typing import Any

from torch import Tensor, nn
from torch.nn import functional

from export.kinds.dense.depthwise import WideDepthwise, is_slow_to_train


def with_folded_norms[M: nn.Module](encoder: M) -> M:
    """A twin that shares all of its weights. Its norms keep their pretrained statistics, and cost no time."""
    twin = copy.deepcopy(encoder, {id(tensor): tensor for tensor in (*encoder.parameters(), *encoder.buffers())})
    for parent in list(twin.modules()):
        for (name, layer), (norm_name, norm) in pairwise(list(parent.named_children())):
            if type(layer) is nn.Conv2d and layer.bias is None and isinstance(norm, nn.BatchNorm2d):
                setattr(parent, name, _FoldedConvolution(layer, norm))
                setattr(parent, norm_name, getattr(norm, "act", nn.Identity()))  # timm's norms may end in one.
    return twin


class _FoldedConvolution(nn.Module):
    def __init__(self, convolution: nn.Conv2d, norm: nn.BatchNorm2d) -> None:
        super().__init__()
        self.convolution = convolution
        self.norm: Any = norm

    def forward(self, x: Tensor) -> Any:
        layer, norm = self.convolution, self.norm
        scale = norm.weight * (norm.running_var + norm.eps).rsqrt()
        weight = layer.weight * scale.view(-1, 1, 1, 1)
        bias = norm.bias - norm.running_mean * scale
        if is_slow_to_train(layer):
            return WideDepthwise.apply(x, weight, bias, layer.stride, layer.padding)
        return functional.conv2d(x, weight, bias, layer.stride, layer.padding, layer.dilation, layer.groups)
