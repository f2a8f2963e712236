"""From torch modules to ONNX graphs, and from those to FP16."""

import tempfile
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import onnx
import onnxslim
import torch
from onnxruntime.transformers.float16 import convert_float_to_float16

OPSET = 17
"""Old enough for the ONNX Runtime and TensorRT of JetPack 6."""
MAX_INLINE_BYTES = 1_900_000_000

Axes = Mapping[str, Mapping[int, str]]


def to_graph(
    module: torch.nn.Module,
    inputs: Mapping[str, torch.Tensor],
    outputs: Sequence[str],
    axes: Axes,
    *,
    slim: bool = True,
) -> onnx.ModelProto:
    """`axes` names the dimensions that may vary."""
    with tempfile.TemporaryDirectory() as folder, torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The tracer's guesses are moot: every export is checked by running it.
        path = str(Path(folder, "graph.onnx"))
        torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            path,
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes=axes,
            opset_version=OPSET,
            dynamo=False,
        )
        graph = onnx.load(path)
    return onnxslim.slim(graph) if slim else graph


def is_large(graph: onnx.ModelProto) -> bool:
    return sum(len(tensor.raw_data) for tensor in graph.graph.initializer) > MAX_INLINE_BYTES


def serialise(precision: str, graphs: Mapping[str, onnx.ModelProto]) -> dict[str, bytes]:
    """Members for a model file. Weights too large for protobuf move to a member of their own."""
    members: dict[str, bytes] = {}
    for role, graph in graphs.items():
        with tempfile.TemporaryDirectory() as folder:
            name = f"{role}.onnx"
            onnx.save(graph, Path(folder, name), save_as_external_data=is_large(graph), location=f"{name}.data")
            members |= {f"{precision}/{path.name}": path.read_bytes() for path in Path(folder).iterdir()}
    return members


def to_half(graph: onnx.ModelProto, keep_float: Callable[[onnx.NodeProto], bool]) -> onnx.ModelProto:
    """Inputs and outputs keep their types."""
    copy = onnx.ModelProto()
    copy.CopyFrom(graph)
    kept = [node.name for node in graph.graph.node if keep_float(node)]
    with warnings.catch_warnings(), tempfile.TemporaryDirectory() as folder:
        warnings.simplefilter("ignore")  # It warns of each tiny weight that it rounds.
        path = Path(folder, "graph.onnx")  # Through a file, as it cannot otherwise take a graph past 2 GB.
        onnx.save(copy, path, save_as_external_data=is_large(graph))
        half: onnx.ModelProto = convert_float_to_float16(str(path), keep_io_types=True, node_block_list=kept)
    return half
