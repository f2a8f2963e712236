"""Verifying a transformer's draft, and trying its heavy graph at lower precision."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import onnx
from onnxruntime import quantization

from edge.arrays import Mask, Rgb
from export.graphs.convert import is_large, module_of, quietly, to_half
from export.package import Draft
from export.verify.verifier import Verifier

FRAMES = 5
"""Few, because each takes seconds on a CPU."""


def finish(draft: Draft, role: str, images: Sequence[Rgb], reference: Callable[[Rgb], Mask]) -> Draft:
    verifier = Verifier(draft, images, source_frames=2)
    if verifier.check_source(reference):
        verifier.try_variant("int8", lambda _: {role: _int8(draft.graph(role))}, calibrates=False)
        verifier.try_variant("fp16", lambda _: {role: to_half(draft.graph(role), _is_input)}, calibrates=False)
    verifier.add_probe(sides=())
    return draft


def _is_input(node: onnx.NodeProto) -> bool:
    return not module_of(node)


def _int8(graph: onnx.ModelProto) -> onnx.ModelProto:
    """Only the products with weights, scaled afresh for each frame: a transformer's ranges vary too much."""
    matrices = {tensor.name for tensor in graph.graph.initializer if len(tensor.dims) == 2}
    products = [node.name for node in graph.graph.node if node.op_type == "MatMul" and node.input[1] in matrices]
    with tempfile.TemporaryDirectory() as folder, quietly():
        path = Path(folder, "int8.onnx")
        quantization.quantize_dynamic(
            graph,
            path,
            op_types_to_quantize=["MatMul"],
            nodes_to_quantize=products,
            per_channel=True,
            reduce_range=True,  # Or an x86 CPU without VNNI overflows, and gives other answers than the rest.
            use_external_data_format=is_large(graph),
        )
        return onnx.load(path)
