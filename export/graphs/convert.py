"""From torch modules to ONNX graphs, and from those to FP16."""

import ast
import logging
import tempfile
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Any

import onnx
import onnxslim
import torch
from onnxruntime.transformers.float16 import convert_float_to_float16

from edge.errors import UserError

OPSET = 18
"""The one that torch's exporter writes without converting."""
MAX_INLINE_BYTES = 1_900_000_000
_SHAPE_KEEPERS = ("Cast", "BatchNormalization", "Relu", "Clip")

Axes = Mapping[str, Mapping[int, str]]


class GraphError(UserError):
    """The network has layers from which this graph cannot be made."""


def to_graph(
    module: torch.nn.Module,
    inputs: Mapping[str, torch.Tensor],
    outputs: Sequence[str],
    axes: Axes,
    *,
    stride: int = 1,
    slim: bool = True,
) -> onnx.ModelProto:
    """`axes` names the dimensions that may vary. In the example `inputs`, each of those must be over 1.

    Those named "height" and "width" must always be multiples of `stride`. Without knowing that, the exporter cannot
    tell that a map which was halved and doubled again has its old size.

    `slim` folds the norms and merges the repeated work that the exporter leaves. That is slow on large weights.

    The graph holds its own weights, and `module_of` tells which module each of its nodes came from.
    """
    sides = {name: stride * torch.export.Dim(f"{name}_in_strides") for name in ("height", "width")}
    shapes = tuple({axis: sides.get(name, name) for axis, name in axes.get(own, {}).items()} for own in inputs)
    try:
        with torch.no_grad(), quietly():
            program = torch.onnx.export(
                module.eval(),
                tuple(inputs.values()),
                input_names=list(inputs),
                output_names=list(outputs),
                dynamic_shapes=shapes if axes else None,
                opset_version=OPSET,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0][:200]
        raise GraphError(f"torch cannot turn this network into an ONNX graph ({cause})") from error
    assert program
    graph = program.model_proto
    _name_nodes(graph, {path for path, _ in module.named_modules(remove_duplicate=False)})
    _drop_trace_notes(graph)
    _read_shapes_later(graph)
    if slim:
        with quietly():
            graph = onnxslim.slim(graph)
    _name_axes(graph, axes)
    return graph


def module_of(node: onnx.NodeProto) -> str:
    """The path of the module whose `forward` made the node, such as "model.22.dfl". Empty for the outermost."""
    return node.name.rpartition("/")[0]


def _name_nodes(graph: onnx.ModelProto, modules: Collection[str]) -> None:
    """As MODULE/OPERATOR_NUMBER. Names last through quantising, and the exporter's notes do not."""
    made_in: dict[str, str] = {}
    for number, node in enumerate(graph.graph.node):
        notes = {entry.key: entry.value for entry in node.metadata_props}
        scopes = ast.literal_eval(notes.get("pkg.torch.onnx.name_scopes", "[]"))
        # A node that the exporter's optimiser made has no notes, and goes with what it reads.
        inherited = made_in.get(node.input[0], "") if node.input and not scopes else ""
        module = max((scope for scope in scopes if scope in modules), key=len, default=inherited)
        made_in |= dict.fromkeys(node.output, module)
        node.name = f"{module}/{node.op_type}_{number}"


def _drop_trace_notes(model: onnx.ModelProto) -> None:
    """They hold stack traces, with this machine's paths. The shapes of inner values would go stale as we edit."""
    graph = model.graph
    del graph.value_info[:]
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for part in parts:
        del part.metadata_props[:]


def _name_axes(graph: onnx.ModelProto, axes: Axes) -> None:
    """The exporter names an output's dimensions by long formulas."""
    for value in (*graph.graph.input, *graph.graph.output):
        for axis, name in axes.get(value.name, {}).items():
            value.type.tensor_type.shape.dim[axis].dim_param = name


def _read_shapes_later(graph: onnx.ModelProto) -> None:
    """The exporter reads a shape from the first tensor that has it. Read it from the last.

    TensorRT takes bytes only straight into a Cast. And a norm or a ReLU is folded into its convolution only if
    nothing else reads what lies between them.
    """
    nodes = graph.graph.node
    followers = {node.input[0]: node for node in nodes if node.op_type in _SHAPE_KEEPERS}
    order: dict[str, int] = {}
    for node in nodes:
        while node.op_type == "Shape" and (follower := followers.get(node.input[0])):
            node.input[0] = follower.output[0]
            order.setdefault(follower.name, len(order))
        order.setdefault(node.name, len(order))
    nodes.sort(key=lambda node: order[node.name])


@contextmanager
def quietly() -> Iterator[None]:
    """Exporters and quantisers give advice through logging, warnings and stdout. We check their work by running it."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with redirect_stdout(StringIO()), warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)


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
    with quietly(), tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "graph.onnx")  # Through a file, as it cannot otherwise take a graph past 2 GB.
        onnx.save(copy, path, save_as_external_data=is_large(graph))
        half: onnx.ModelProto = convert_float_to_float16(str(path), keep_io_types=True, node_block_list=kept)
    return half
