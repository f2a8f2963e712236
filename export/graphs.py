"""From torch modules to ONNX graphs, and from those to FP16."""

import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import onnx
import onnxslim
import torch
from onnxruntime.transformers.float16 import convert_float_to_float16

OPSET = 17
"""Old enough for the ONNX Runtime and TensorRT of JetPack 6."""

Axes = Mapping[str, Mapping[int, str]]


def trace(
    module: torch.nn.Module, inputs: Mapping[str, torch.Tensor], outputs: Sequence[str], axes: Axes, to: Any
) -> None:
    """Write a module's graph to a path or a buffer. `axes` names the dimensions that may vary."""
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter(
            "ignore"
        )  # The tracer's guesses are moot: every export is checked by running it.
        torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            to,
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes=axes,
            opset_version=OPSET,
            dynamo=False,
        )


def to_graph(
    module: torch.nn.Module, inputs: Mapping[str, torch.Tensor], outputs: Sequence[str], axes: Axes
) -> onnx.ModelProto:
    buffer = io.BytesIO()
    trace(module, inputs, outputs, axes, buffer)
    graph: onnx.ModelProto = onnxslim.slim(onnx.load_from_string(buffer.getvalue()))
    return graph


def to_half(graph: onnx.ModelProto, keep_float: Callable[[onnx.NodeProto], bool]) -> onnx.ModelProto:
    """Inputs and outputs keep their types."""
    copy = onnx.ModelProto()
    copy.CopyFrom(graph)
    kept = [node.name for node in graph.graph.node if keep_float(node)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # It warns of each tiny weight that it rounds.
        half: onnx.ModelProto = convert_float_to_float16(copy, keep_io_types=True, node_block_list=kept)
    return half
