"""Rounding convolutions' weights to INT8, so that they keep their answers on every CPU."""

from collections.abc import Iterable, Mapping

import numpy as np
import onnx
from onnx import numpy_helper

from edge.arrays import Array

_LEVELS = 127
_LEAST_LIMIT = 1e-6
"""For a channel that training left at zero."""


def round_weights(
    graph: onnx.ModelProto, convolutions: Iterable[onnx.NodeProto], means: Mapping[str, Array]
) -> dict[str, Array]:
    """Round in place, still as floats. Returns, by each tensor's name, the value that 127 has in each output channel.

    Rounding shifts a channel's mean output, and with it the area that is found. Its bias takes that shift back, from
    the `means` of the channels that it reads.
    """
    stored = {tensor.name: tensor for tensor in graph.graph.initializer}
    limits = {}
    for node in convolutions:
        # Each gets tensors of its own, since the exporter stores equal ones once.
        weights = numpy_helper.to_array(stored[node.input[1]])
        bias = (
            numpy_helper.to_array(stored[node.input[2]]) if len(node.input) > 2 else np.zeros(len(weights), np.float32)
        )
        limit = _limits(weights)
        step = limit.reshape(-1, 1, 1, 1) / _LEVELS
        rounded = (weights / step).round() * step
        by_group = means[node.input[0]].reshape(-1, weights.shape[1])
        read = by_group.repeat(len(weights) // len(by_group), 0)
        shift = ((rounded - weights).sum((2, 3)) * read).sum(1)
        node.input[1:] = [f"{node.name}/weights", f"{node.name}/bias"]
        graph.graph.initializer.extend(
            map(numpy_helper.from_array, (rounded, bias - shift), node.input[1:], strict=True)
        )
        limits[node.input[1]] = limit
    return limits


def _limits(weights: Array) -> Array:
    """For (O, I, H, W), the range of each output channel.

    An x86 CPU without VNNI adds the products of two neighbouring channels in 16 bits, and clips what overflows. A
    bright mat can vanish that way. Nothing overflows if the range holds the sum of each such pair of weights.
    """
    largest = np.abs(weights).max((1, 2, 3), initial=_LEAST_LIMIT)
    if weights.shape[1] == 1:  # Those sums have 32 bits.
        return np.asarray(largest)
    if weights.shape[1] % 2:  # Any two may be neighbours.
        return np.asarray(2 * largest)
    return np.asarray(np.maximum(largest, np.abs(weights[:, ::2] + weights[:, 1::2]).max((1, 2, 3))))
