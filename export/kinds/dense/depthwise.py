"""A depthwise convolution that a CPU trains about three times as fast, with the same gradients.

torch has fast code for the gradient of a depthwise kernel only up to three columns. A wider one is done in strips.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional, grad

_STRIP = 3


def is_slow_to_train(layer: nn.Conv2d) -> bool:
    is_depthwise = layer.groups == layer.in_channels == layer.out_channels
    is_plain = layer.dilation == (1, 1) and not isinstance(layer.padding, str)
    return is_depthwise and is_plain and layer.kernel_size[1] > _STRIP


class WideDepthwise(torch.autograd.Function):
    """Call `apply` with the input, weight, bias, stride and padding."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, stride: Any, padding: Any) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.settings = (stride, padding)
        return functional.conv2d(x, weight, bias, stride, padding, groups=len(weight))

    @staticmethod
    def backward(ctx: Any, slope: Tensor) -> tuple[Tensor, Tensor, Tensor | None, None, None]:
        x, weight = ctx.saved_tensors
        stride, padding = ctx.settings
        channels, _, rows, columns = weight.shape
        strips = []
        for left in range(0, columns, _STRIP):
            right = min(left + _STRIP, columns)
            # What these columns of the kernel read. A negative padding cuts.
            read = functional.pad(x, (padding[1] - left, padding[1] - (columns - right), padding[0], padding[0]))
            strips.append(grad.conv2d_weight(read, (channels, 1, rows, right - left), slope, stride, groups=channels))
        wanted = [True, False, False]
        of_x, _, _ = torch.ops.aten.convolution_backward(
            slope, x, weight, None, stride, padding, (1, 1), False, (0, 0), channels, wanted
        )
        return of_x, torch.cat(strips, 3), slope.sum((0, 2, 3)) if ctx.needs_input_grad[2] else None, None, None
