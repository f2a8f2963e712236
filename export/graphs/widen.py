"""Narrow INT8 convolutions rewritten to give the very same bytes sooner.

With few channels, ONNX Runtime spends its time per pixel, not per product. In channels-last memory, neighbouring
pixels can be read as one wide pixel for free, so the convolution is made to work on those.
"""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from edge.arrays import Array

_NARROW = 16
_PIXELS = 2
"""Output pixels at a time. More costs more in zero weights than it saves."""


def widen_narrow_convolutions(model: onnx.ModelProto) -> onnx.ModelProto:
    """Edits a graph of QuantizeLinear and DequantizeLinear pairs in place. Widths must be even wherever it applies."""
    graph = model.graph
    makers = {name: node for node in graph.node for name in node.output}
    users = {name: node for node in graph.node for name in node.input}
    stored = {tensor.name: tensor for tensor in graph.initializer}
    before = {}
    after = {}
    for conv in (node for node in graph.node if node.op_type == "Conv" and len(node.input) == 3):
        source, weights, bias = (makers.get(name) for name in conv.input)
        rounding = users[conv.output[0]]
        settings = {a.name: helper.get_attribute_value(a) for a in conv.attribute}
        if not (source and weights and bias) or rounding.op_type != "QuantizeLinear" or settings.get("group", 1) > 1:
            continue
        kernel = numpy_helper.to_array(stored[weights.input[0]])
        outputs, inputs, height, width = kernel.shape
        narrow = inputs <= 4 or max(inputs, outputs) <= _NARROW
        if not narrow or (height, width) != (3, 3) or settings.get("pads") != [1] * 4:
            continue
        stride = settings["strides"][1]
        wide = _widened(kernel, _PIXELS, stride)
        stored[weights.input[0]].CopyFrom(numpy_helper.from_array(wide, weights.input[0]))
        for name in (*weights.input[1:], *bias.input):  # One value for each output channel.
            stored[name].CopyFrom(numpy_helper.from_array(np.tile(numpy_helper.to_array(stored[name]), _PIXELS), name))
        settings |= {"kernel_shape": wide.shape[2:], "strides": [stride, 1], "pads": [1, 1, 1, wide.shape[3] - 2]}
        del conv.attribute[:]
        conv.attribute.extend(helper.make_attribute(name, value) for name, value in settings.items())

        own = f"{conv.name}/wide"
        restore = helper.make_node("DequantizeLinear", [f"{own}/in", *source.input[1:]], [own], own)
        before[conv.name] = [*_regrouped(graph, source.input[0], f"{own}/in", wide.shape[1]), restore]
        after[rounding.name] = _regrouped(graph, f"{own}/out", rounding.output[0], outputs)
        conv.input[0] = own
        rounding.output[0] = f"{own}/out"
    nodes = [new for node in graph.node for new in (*before.get(node.name, ()), node, *after.get(node.name, ()))]
    rebuilt = helper.make_graph(nodes, graph.name, graph.input, graph.output, graph.initializer)
    model.graph.CopyFrom(rebuilt)
    return model


def _widened(kernel: Array, pixels: int, stride: int) -> Array:
    """(O, I, 3, 3) to a kernel that reads groups of `pixels * stride` pixels, and gives `pixels` at once."""
    outputs, inputs, rows, columns = kernel.shape
    group = pixels * stride
    groups = 3 if stride == 1 else 2
    wide = np.zeros((pixels, outputs, inputs, rows, groups * group), kernel.dtype)
    for pixel in range(pixels):
        first = group + pixel * stride - 1
        wide[pixel, ..., first : first + columns] = kernel
    by_group = wide.reshape(pixels * outputs, inputs, rows, groups, group).transpose(0, 4, 1, 2, 3)
    return by_group.reshape(pixels * outputs, group * inputs, rows, groups)


def _regrouped(graph: onnx.GraphProto, source: str, target: str, channels: int) -> list[onnx.NodeProto]:
    """The same bytes with another number of channels. The runtime works channels last, and drops both transposes."""
    shape, last, grouped = (f"{target}/{step}" for step in ("shape", "last", "grouped"))
    graph.initializer.append(numpy_helper.from_array(np.array([0, 0, -1, channels], np.int64), shape))
    return [
        helper.make_node("Transpose", [source], [last], last, perm=[0, 2, 3, 1]),
        helper.make_node("Reshape", [last, shape], [grouped], grouped),
        helper.make_node("Transpose", [grouped], [target], f"{target}/first", perm=[0, 3, 1, 2]),
    ]
