"""A checkpoint as the dynamic ONNX that Ultralytics would write, but made by torch's present exporter."""

import copy
from typing import Any

import onnx
import torch
import ultralytics
from torch import Tensor, nn
from ultralytics.nn.modules import C2f

from export.graphs.convert import to_graph

_AXES = {"images": {2: "height", 3: "width"}, "output0": {2: "anchors"}, "output1": {2: "mask_height", 3: "mask_width"}}


class _PlainYolo(nn.Module):
    """(N, 3, H, W) in 0..1 to predictions (N, 4 + classes + 32, anchors) and prototypes (N, 32, H / 4, W / 4)."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network
        head = network.model[-1]
        head.export = True
        head.dynamic = True
        head.format = "onnx"
        head.stride = head.stride.tolist()  # As numbers they are constants, and as a tensor they would be data.
        for layer in network.modules():
            if isinstance(layer, C2f):
                layer.forward = layer.forward_split

    def forward(self, images: Tensor) -> Any:
        return self.network(images)


def fused_network(yolo: Any) -> Any:
    """A copy of the checkpoint's network, with each norm folded into its convolution."""
    return copy.deepcopy(yolo.model).cpu().float().eval().fuse(verbose=False).requires_grad_(False)


def plain_graph(yolo: Any, size: int, *, batches: bool = False) -> onnx.ModelProto:
    """It takes one picture of any size, or `batches` of them. `size` is the one that its metadata recommends."""
    stride = int(yolo.model.stride.max())
    example = torch.zeros(2 if batches else 1, 3, 4 * stride, 6 * stride)
    axes = {name: own | {0: "batch"} for name, own in _AXES.items()} if batches else _AXES
    graph = to_graph(_PlainYolo(fused_network(yolo)), {"images": example}, ["output0", "output1"], axes)
    metadata = {
        "description": "Ultralytics segmentation model, exported by interceptor-monitor",
        "author": "Ultralytics",
        "version": ultralytics.__version__,
        "license": "AGPL-3.0 License (https://ultralytics.com/license)",
        "docs": "https://docs.ultralytics.com",
        "stride": stride,
        "task": "segment",
        "head": type(yolo.model.model[-1]).__name__,
        "batch": 1,
        "imgsz": [size, size],
        "names": yolo.names,
        "args": {"batch": 1, "dynamic": True, "nms": False},
        "channels": 3,
        "end2end": False,
    }
    onnx.helper.set_model_props(graph, {key: str(value) for key, value in metadata.items()})
    return graph
