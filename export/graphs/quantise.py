"""INT8 graphs for a CPU, with nothing left in float between one convolution and the next."""

import logging
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnxruntime import quantization

from edge.arrays import Array
from export.graphs.widen import widen_narrow_convolutions

Ranges = dict[str, tuple[float, float]]

_MOVERS = ("Concat", "MaxPool", "Resize", "Transpose", "Slice", "Reshape", "Unsqueeze")
"""Operators that only move values about. They are plain copies when input and output share a scale."""
_ARITHMETIC = ("Conv", "Sigmoid", "Mul", "Add", "Relu", "Clip")
_SILU_FLOOR = -6.0
"""Under this, x * sigmoid(x) is within 0.015 of zero, so no levels need be spent there."""


class _Feed:
    def __init__(self, batches: Iterable[Array], others: Mapping[str, Array]) -> None:
        self._batches, self._others = iter(batches), others

    def get_next(self) -> dict[str, Array] | None:
        return next(({"images": batch, **self._others} for batch in self._batches), None)


def quantise(
    graph: onnx.ModelProto,
    batches: Iterable[Array],
    keep_float: Callable[[onnx.NodeProto], bool],
    others: Mapping[str, Array] | None = None,
) -> onnx.ModelProto:
    """`graph` takes uint8 `images`, (1, H, W, C), and starts by dividing them by 255. `others` are its other inputs."""
    nodes = [node for node in graph.graph.node if not keep_float(node)]
    scaled = next(node for node in nodes if node.op_type == "Conv").input[0]
    blank = np.zeros((1, 64, 64, graph.graph.input[0].type.tensor_type.shape.dim[3].dim_value), np.uint8)
    with tempfile.TemporaryDirectory() as folder, quietly():
        source, target = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        onnx.save(graph, source)
        ranges = _share(_narrow(_calibrate(source, _Feed(batches, others or {})), graph), nodes) | {scaled: (0.0, 1.0)}
        overrides = {
            name: [{"rmin": np.float32(ranges[name][0]), "rmax": np.float32(ranges[name][1])}]
            for node in nodes
            for name in node.output
            if name in ranges
        }
        quantization.quantize_static(
            source,
            target,
            _Feed([blank], others or {}),  # Its own calibration is overridden.
            op_types_to_quantize=[*_ARITHMETIC, *_MOVERS],
            nodes_to_exclude=[node.name for node in graph.graph.node if keep_float(node)],
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
            extra_options={"TensorQuantOverrides": overrides},
        )
        return _pruned(widen_narrow_convolutions(_feed_bytes_directly(onnx.load(target), scaled)))


def _calibrate(source: Path, feed: _Feed) -> Ranges:
    """The mean of each frame's extremes, so that one freak value does not coarsen a whole layer."""
    calibrator = quantization.create_calibrator(
        source,
        [*_ARITHMETIC, *_MOVERS],
        str(source.with_name("calibrate.onnx")),
        extra_options={"moving_average": True},
    )
    calibrator.collect_data(feed)
    found: Any = calibrator.compute_data()
    return {name: (data.range_value[0].item(), data.range_value[1].item()) for name, data in found.items()}


def _narrow(ranges: Ranges, graph: onnx.ModelProto) -> Ranges:
    multiplied = {frozenset(node.input) for node in graph.graph.node if node.op_type == "Mul"}
    for node in graph.graph.node:
        if node.op_type == "Sigmoid" and frozenset([*node.input, *node.output]) in multiplied:
            low, high = ranges[node.input[0]]
            ranges[node.input[0]] = (max(low, _SILU_FLOOR), high)
    return ranges


def _share(ranges: Ranges, nodes: list[onnx.NodeProto]) -> Ranges:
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
    first = next(node for node in nodes if node.input[:1] == ["images"])
    first.CopyFrom(onnx.helper.make_node("Transpose", ["images"], [to_bytes.output[0]], perm=[0, 3, 1, 2]))
    nodes.remove(to_bytes)
    return graph


def give_bytes(graph: onnx.ModelProto) -> onnx.ModelProto:
    """For a graph whose one output is never negative, and matters only as zero or not: leave it in INT8."""
    [output] = graph.graph.output
    last = next(node for node in graph.graph.node if output.name in node.output)
    last.CopyFrom(onnx.helper.make_node("Identity", last.input[:1], last.output))
    output.type.tensor_type.elem_type = onnx.TensorProto.UINT8
    return graph


def _pruned(graph: onnx.ModelProto) -> onnx.ModelProto:
    nodes = graph.graph.node
    needed = {output.name for output in graph.graph.output}
    for node in reversed(list(nodes)):
        if needed.intersection(node.output):
            needed.update(node.input)
        else:
            nodes.remove(node)
    return graph


@contextmanager
def quietly() -> Iterator[None]:
    """The quantiser gives advice through the root logger and stdout."""
    logging.disable(logging.WARNING)
    try:
        with redirect_stdout(StringIO()):
            yield
    finally:
        logging.disable(logging.NOTSET)
