import copy
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
import pytest
import torch
from onnx import numpy_helper
from torch import nn

from export.graphs import quantise
from export.graphs.convert import module_of, to_graph, to_half
from export.graphs.layers import Doubling


class Narrow(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        convolutions = nn.Conv2d(4, 16, 3, 2, 1), nn.SiLU(), nn.Conv2d(16, 16, 3, 1, 1)
        self.layers = nn.Sequential(*convolutions, nn.BatchNorm2d(16), nn.ReLU()).eval()
        self.doubling = Doubling(16)

    def forward(self, images):
        return self.doubling(self.layers(images.float().permute(0, 3, 1, 2) / 255))


@pytest.fixture(scope="module")
def graph():
    blank = torch.zeros(1, 32, 32, 4, dtype=torch.uint8)
    return to_graph(Narrow(), {"images": blank}, ["out"], {"images": {1: "height", 2: "width"}}, stride=4)


def run(graph, image):
    session = onnxruntime.InferenceSession(graph.SerializeToString(), providers=["CPUExecutionProvider"])
    return session.run(None, {"images": image})[0]


def test_a_graph_takes_other_sizes_and_tells_its_modules_but_not_this_machine(graph):
    image = np.random.default_rng(0).integers(0, 255, (1, 4, 44, 4), np.uint8)
    np.testing.assert_allclose(run(graph, image), Narrow()(torch.from_numpy(image)).detach(), atol=1e-5)
    assert [module_of(node) for node in graph.graph.node if node.op_type == "Sigmoid"] == ["layers.1"]
    assert "BatchNormalization" not in [node.op_type for node in graph.graph.node]
    assert Path(__file__).name.encode() not in graph.SerializeToString()


def test_int8_is_right_on_bright_pixels_with_or_without_vnni(graph):
    bright = copy.deepcopy(graph)
    for tensor in (tensor for tensor in bright.graph.initializer if len(tensor.dims) == 4):
        tensor.CopyFrom(numpy_helper.from_array(np.abs(numpy_helper.to_array(tensor)), tensor.name))
    image = np.random.default_rng(0).integers(230, 256, (1, 48, 80, 4), np.uint8)
    int8 = quantise.quantise(bright, [image], lambda _: False)
    np.testing.assert_allclose(run(int8, image), run(bright, image), rtol=0.02)
    for weights in (numpy_helper.to_array(tensor) for tensor in int8.graph.initializer if len(tensor.dims) == 4):
        assert 255 * np.abs(weights[:, ::2].astype(int) + weights[:, 1::2]).max() < 2**15
    assert "Cast" not in [node.op_type for node in int8.graph.node]


def test_int8_keeps_what_only_one_frame_shows(graph):
    water = np.full((1, 32, 32, 4), 20, np.uint8)
    trash = np.random.default_rng(0).integers(0, 256, water.shape, np.uint8)
    int8 = quantise.quantise(graph, [water] * 7 + [trash], lambda _: False)
    assert run(int8, trash).max() == pytest.approx(run(graph, trash).max(), rel=0.03)


def test_widened_convolutions_give_the_very_same_numbers(graph, monkeypatch):
    image = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 255, (48, 80, 4), np.uint8), (3, 3), 0)[None]
    wide = quantise.quantise(graph, [image], lambda _: False)
    monkeypatch.setattr(quantise, "widen_narrow_convolutions", lambda model: model)
    plain = quantise.quantise(graph, [image], lambda _: False)
    assert sorted(tuple(t.dims) for t in wide.graph.initializer if len(t.dims) == 4) == [(32, 16, 3, 2), (32, 32, 3, 3)]
    assert run(wide, image).std() > 0
    np.testing.assert_array_equal(run(wide, image), run(plain, image))


def test_bytes_go_straight_into_a_cast_as_tensorrt_requires(graph):
    for own in (graph, to_half(graph, lambda _: False)):
        assert [node.op_type for node in own.graph.node if "images" in node.input] == ["Cast"]
