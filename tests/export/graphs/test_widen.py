import cv2
import numpy as np
import onnxruntime
import pytest
import torch
from torch import nn

from export.graphs import quantise
from export.graphs.convert import to_graph, to_half


class Narrow(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.layers = nn.Sequential(nn.Conv2d(4, 16, 3, 2, 1), nn.SiLU(), nn.Conv2d(16, 16, 3, 1, 1), nn.ReLU())

    def forward(self, images):
        return self.layers(images.float().permute(0, 3, 1, 2) / 255)


@pytest.fixture
def graph():
    blank = torch.zeros(1, 32, 32, 4, dtype=torch.uint8)
    return to_graph(Narrow(), {"images": blank}, ["out"], {"images": {1: "h", 2: "w"}, "out": {2: "y", 3: "x"}})


def test_widened_convolutions_give_the_very_same_numbers(graph, monkeypatch):
    image = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 255, (48, 80, 4), np.uint8), (3, 3), 0)[None]
    wide = quantise.quantise(graph, [image], lambda _: False)
    monkeypatch.setattr(quantise, "widen_narrow_convolutions", lambda model: model)
    plain = quantise.quantise(graph, [image], lambda _: False)
    sessions = (
        onnxruntime.InferenceSession(g.SerializeToString(), providers=["CPUExecutionProvider"]) for g in (wide, plain)
    )
    ours, theirs = (session.run(None, {"images": image})[0] for session in sessions)
    assert sorted(tuple(t.dims) for t in wide.graph.initializer if len(t.dims) == 4) == [(32, 16, 3, 2), (32, 32, 3, 3)]
    assert (ours.std() > 0, np.array_equal(ours, theirs)) == (True, True)


def test_bytes_go_straight_into_a_cast_as_tensorrt_requires(graph):
    for own in (graph, to_half(graph, lambda _: False)):
        assert [node.op_type for node in own.graph.node if "images" in node.input] == ["Cast"]
