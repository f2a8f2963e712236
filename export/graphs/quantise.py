"""INT8 graphs for a CPU, with nothing left in float between one convolution and the next."""

import copy
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnxruntime import quantization

from edge.arrays import Array
from export.graphs.calibrate import Ranges, calibrate
from export.graphs.convert import quietly
from export.graphs.weights import round_weights
from export.graphs.widen import widen_narrow_convolutions

_MOVERS = ("Concat", "MaxPool", "Resize", "Transpose", "Slice", "Reshape", "Unsqueeze")
"""Operators that only move values about. They are plain copies when input and output share a scale."""
_OPERATORS = ("Conv", "Sigmoid", "Mul", "Add", "Relu", "Clip", *_MOVERS)
_SILU_FLOOR = -6.0
"""Under this, x * sigmoid(x) is within 0.015 of zero, so no levels need be spent there."""


class _Feed:
    """Inputs, as ONNX Runtime's quantiser reads them."""

    def __init__(self, *feeds: dict[str, Array]) -> None:
        self._feeds = iter(feeds)

    def get_next(self) -> dict[str, Array] | None:
        return next(self._feeds, None)


def quantise(
    graph: onnx.ModelProto,
    batches: Iterable[Array],
    keep_float: Callable[[onnx.NodeProto], bool],
    others: Mapping[str, Array] | None = None,
) -> onnx.ModelProto:
    """`graph` takes uint8 `images`, (1, H, W, C), and starts by dividing them by 255. `others` are its other inputs."""
    graph = copy.deepcopy(graph)
    nodes = [node for node in graph.graph.node if not keep_float(node) and node.op_type in _OPERATORS]
    convolutions = [node for node in nodes if node.op_type == "Conv"]
    scaled = convolutions[0].input[0]
    calibration = calibrate(graph, nodes, ({"images": batch, **(others or {})} for batch in batches))

    ranges = _share(_narrow(calibration.ranges, nodes), nodes) | {scaled: (0.0, 1.0)}
    overrides: dict[str, list[dict[str, Any]]] = {
        name: [{"rmin": np.float32(low), "rmax": np.float32(high)}] for name, (low, high) in ranges.items()
    }
    for name, limits in round_weights(graph, convolutions, calibration.means).items():
        overrides[name] = [{"axis": 0, "rmin": -limit, "rmax": limit} for limit in limits]

    blank = np.zeros((1, 64, 64, graph.graph.input[0].type.tensor_type.shape.dim[3].dim_value), np.uint8)
    with tempfile.TemporaryDirectory() as folder, quietly():
        source = Path(folder, "float.onnx")
        target = Path(folder, "int8.onnx")
        onnx.save(_pruned(graph), source)
        quantization.quantize_static(
            source,
            target,
            _Feed({"images": blank, **(others or {})}),  # Its own calibration is overridden.
            op_types_to_quantize=list(_OPERATORS),
            nodes_to_exclude=[node.name for node in graph.graph.node if keep_float(node)],
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
            extra_options={"TensorQuantOverrides": overrides},
        )
        return _pruned(widen_narrow_convolutions(_feed_bytes_directly(onnx.load(target), scaled)))


def _narrow(ranges: Ranges, nodes: list[onnx.NodeProto]) -> Ranges:
    """Cut off the flat part of each SiLU."""
    ranges = dict(ranges)
    multiplied = {frozenset(node.input) for node in nodes if node.op_type == "Mul"}
    for node in nodes:
        if node.op_type == "Sigmoid" and frozenset([*node.input, *node.output]) in multiplied:
            low, high = ranges[node.input[0]]
            ranges[node.input[0]] = (max(low, _SILU_FLOOR), high)
    return ranges


def _share(ranges: Ranges, nodes: list[onnx.NodeProto]) -> Ranges:
    """Give the inputs and the output of each operator that only moves values one range."""
    groups = {name: {name} for name in ranges}
    for node in nodes:
        if node.op_type in _MOVERS:
            names = [*(node.input if node.op_type == "Concat" else node.input[:1]), *node.output]
            group = set().union(*(groups.get(name, ()) for name in names))
            groups.update(dict.fromkeys(group, group))
    return {
        name: (min(ranges[n][0] for n in group), max(ranges[n][1] for n in group)) for name, group in groups.items()
    }


def _feed_bytes_directly(graph: onnx.ModelProto, scaled: str) -> onnx.ModelProto:
    """Bytes over 255, quantised with a scale of 1/255, are the same bytes. Skip the trip through float."""
    nodes = graph.graph.node
    to_bytes = next(node for node in nodes if node.op_type == "QuantizeLinear" and node.input[0] == scaled)
    to_bytes.CopyFrom(onnx.helper.make_node("Transpose", ["images"], to_bytes.output, "bytes", perm=[0, 3, 1, 2]))
    floats = {node.output[0] for node in nodes if node.op_type == "Cast" and node.input[0] == "images"}
    for node in nodes:
        if node.op_type == "Shape" and node.input[0] in floats:
            node.input[0] = "images"
    return graph


def give_bytes(graph: onnx.ModelProto) -> onnx.ModelProto:
    """For a graph whose one output is never negative, and matters only as zero or not: leave it in INT8."""
    [output] = graph.graph.output
    last = next(node for node in graph.graph.node if output.name in node.output)
    last.CopyFrom(onnx.helper.make_node("Identity", last.input[:1], last.output))
    output.type.tensor_type.elem_type = onnx.TensorProto.UINT8
    return graph


def _pruned(graph: onnx.ModelProto) -> onnx.ModelProto:
    """Without the nodes and weights that no output needs."""
    needed = {output.name for output in graph.graph.output}
    for index, node in reversed(list(enumerate(graph.graph.node))):
        if needed.intersection(node.output):
            needed.update(node.input)
        else:
            del graph.graph.node[index]
    for index, tensor in reversed(list(enumerate(graph.graph.initializer))):
        if tensor.name not in needed:
            del graph.graph.initializer[index]
    return graph
