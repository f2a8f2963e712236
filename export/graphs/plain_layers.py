"""ONNX graphs of networks that have only convolutions, norms, ReLUs and sums.

torch's exporter takes ten seconds or more over such a network, to reason about its sizes. These layers take any size.
"""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from timm.layers.norm_act import BatchNormAct2d
from torch import fx, nn
from torch.nn.utils import fuse_conv_bn_weights

from edge.arrays import Array
from export.graphs.convert import OPSET, GraphError
from export.graphs.layers import Doubling

_TO_CHANNELS_FIRST = (0, 3, 1, 2)
_TO_CHANNELS_LAST = (0, 2, 3, 1)


def to_plain_graph(network: nn.Module, channels: int, output: str) -> onnx.ModelProto:
    """`network` takes (1, `channels`, H, W) in 0..1. The graph takes uint8 `images`, and is channels last at both ends.

    Raises GraphError if the network has any other kind of layer.
    """
    try:
        steps = _Tracer().trace(network)
    except (fx.proxy.TraceError, TypeError, RuntimeError) as error:
        raise GraphError("the network is not a fixed series of layers") from error
    writer = _Writer(network)
    for step in steps.nodes:
        writer.write(step)
    writer.nodes[-1].output[0] = output
    graph = helper.make_graph(
        writer.nodes,
        "plain",
        [helper.make_tensor_value_info("images", onnx.TensorProto.UINT8, [1, "height", "width", channels])],
        [helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, [1, "rows", "columns", None])],
        writer.constants,
    )
    return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", OPSET)])


class _Tracer(fx.Tracer):
    def is_leaf_module(self, m: nn.Module, module_qualified_name: str) -> bool:
        return isinstance(m, Doubling | BatchNormAct2d) or super().is_leaf_module(m, module_qualified_name)


class _Writer:
    """Turns each traced step into nodes. Its methods take and give the names of tensors."""

    def __init__(self, network: nn.Module) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self._network = network
        self._results: dict[fx.Node, str] = {}

    def write(self, step: fx.Node) -> None:
        if not all(isinstance(argument, fx.Node) for argument in step.args) or step.kwargs:
            raise GraphError(f"{step.name} has settings of its own")
        inputs = [self._results[argument] for argument in step.args if isinstance(argument, fx.Node)]
        if step.op == "placeholder":
            floats = self._node("Cast", "images", to=onnx.TensorProto.FLOAT)
            planes = self._node("Transpose", floats, perm=_TO_CHANNELS_FIRST)
            self._results[step] = self._node("Div", planes, np.array(255, np.float32))
        elif step.op == "output":
            self._node("Transpose", *inputs, perm=_TO_CHANNELS_LAST)
        elif step.target is operator.add:
            self._results[step] = self._node("Add", *inputs)
        else:
            self._results[step] = self._layer(step, self._layer_of(step), *inputs)

    def _layer_of(self, step: fx.Node) -> nn.Module | None:
        return self._network.get_submodule(str(step.target)) if step.op == "call_module" else None

    def _norm_after(self, step: fx.Node) -> nn.BatchNorm2d | None:
        """The norm that is folded into this step, if it is a convolution that nothing else reads."""
        readers = [self._layer_of(reader) for reader in step.users]
        match self._layer_of(step), readers:
            case nn.Conv2d(), [nn.BatchNorm2d() as norm]:
                return norm
        return None

    def _layer(self, step: fx.Node, layer: nn.Module | None, x: str = "", *_: str) -> str:
        match layer:
            case nn.Conv2d(padding=tuple(), padding_mode="zeros"):
                return self._convolution(layer, self._norm_after(step), x)
            case nn.BatchNorm2d() if self._norm_after(step.all_input_nodes[0]):
                return self._layer(step, layer.act, x) if isinstance(layer, BatchNormAct2d) else x
            case nn.ReLU():
                return self._node("Relu", x)
            case nn.ReLU6():
                return self._node("Clip", x, np.array(0, np.float32), np.array(6, np.float32))
            case Doubling():
                return self._doubled(x, layer.channels)
            case nn.Identity():
                return x
        raise GraphError(f"{step.name} is not a plain layer")

    @torch.no_grad()
    def _convolution(self, layer: nn.Conv2d, norm: Any, x: str) -> str:
        weight, bias = layer.weight, layer.bias
        if norm:
            statistics = (norm.running_mean, norm.running_var, norm.eps)
            weight, bias = fuse_conv_bn_weights(weight, bias, *statistics, norm.weight, norm.bias)
        arrays = [tensor.detach().numpy() for tensor in (weight, bias) if tensor is not None]
        shape = {"kernel_shape": layer.kernel_size, "strides": layer.stride, "dilations": layer.dilation}
        return self._node("Conv", x, *arrays, pads=2 * layer.padding, group=layer.groups, **shape)

    def _doubled(self, x: str, channels: int) -> str:
        """As Doubling does it. In a shape, 0 keeps that side as it is."""

        def reshaped(source: str, shape: Sequence[int]) -> str:
            return self._node("Reshape", source, np.array(shape, np.int64))

        pixels = self._node("Transpose", x, perm=_TO_CHANNELS_LAST)
        rows = reshaped(self._node("Concat", pixels, pixels, axis=3), (-1, 1, 0, 2 * channels))
        tall = reshaped(self._node("Concat", rows, rows, axis=1), (1, -1, 0, 2 * channels))
        return self._node("Transpose", reshaped(tall, (1, 0, -1, channels)), perm=_TO_CHANNELS_FIRST)

    def _node(self, kind: str, *inputs: str | Array, **settings: Any) -> str:
        name = f"{kind}_{len(self.nodes)}"
        names = [own if isinstance(own, str) else f"{name}/{place}" for place, own in enumerate(inputs)]
        self.constants += [
            numpy_helper.from_array(own, title)
            for own, title in zip(inputs, names, strict=True)
            if not isinstance(own, str)
        ]
        self.nodes.append(helper.make_node(kind, names, [name], name, **settings))
        return name
