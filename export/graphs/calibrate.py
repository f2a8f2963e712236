"""What values a float graph's tensors take on real frames."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from edge.arrays import Array
from edge.segment.runtime import default_threads

type Ranges = dict[str, tuple[float, float]]

_PLANE_AXES = "calibrate/plane_axes"


@dataclass(frozen=True)
class Calibration:
    """By the name of each tensor."""

    ranges: Ranges
    """The extremes over all the frames. Trash is what causes them, so a mean over frames would clip it."""
    means: dict[str, Array]
    """For what each convolution reads, the mean of each channel."""


def calibrate(
    graph: onnx.ModelProto, nodes: Collection[onnx.NodeProto], feeds: Iterable[Mapping[str, Array]]
) -> Calibration:
    """Watch the float tensors that `nodes` read and write, while the graph runs on each of `feeds`."""
    watched = onnx.shape_inference.infer_shapes(graph)
    values = (*watched.graph.value_info, *watched.graph.output)
    floats = {value.name for value in values if value.type.tensor_type.elem_type == onnx.TensorProto.FLOAT}
    floats -= {tensor.name for tensor in graph.graph.initializer}
    tensors = sorted(floats & {name for node in nodes for name in (*node.input, *node.output)})
    convolved = sorted({node.input[0] for node in nodes if node.op_type == "Conv"})

    del watched.graph.output[:]
    watched.graph.initializer.append(numpy_helper.from_array(np.array([0, 2, 3]), _PLANE_AXES))
    for operator, names, axes in (
        ("ReduceMin", tensors, []),
        ("ReduceMax", tensors, []),
        ("ReduceMean", convolved, [_PLANE_AXES]),
    ):
        for name in names:
            watched.graph.node.append(helper.make_node(operator, [name, *axes], [f"{name}/{operator}"], keepdims=0))
            watched.graph.output.append(helper.make_empty_tensor_value_info(f"{name}/{operator}"))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = default_threads()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC  # Little can be fused.
    session = onnxruntime.InferenceSession(watched.SerializeToString(), options, providers=["CPUExecutionProvider"])
    frames = [session.run(None, feed) for feed in feeds]
    found = {
        output.name: np.array(own) for output, own in zip(watched.graph.output, zip(*frames, strict=True), strict=True)
    }
    return Calibration(
        {name: (float(found[f"{name}/ReduceMin"].min()), float(found[f"{name}/ReduceMax"].max())) for name in tensors},
        {name: found[f"{name}/ReduceMean"].mean(0) for name in convolved},
    )
