import numpy as np
import onnxruntime
import pytest
import torch
from timm.layers.norm_act import BatchNormAct2d
from torch import nn

from export.graphs.convert import GraphError
from export.graphs.layers import Doubling
from export.graphs.plain_layers import to_plain_graph


class Residual(nn.Sequential):
    def forward(self, x):
        return x + super().forward(x)


class Shifted(nn.Module):
    def forward(self, x):
        return x + 1


def test_a_plain_graph_gives_the_networks_numbers_at_any_size():
    torch.manual_seed(0)
    network = nn.Sequential(
        nn.Conv2d(4, 8, 3, 2, 1, bias=False),
        BatchNormAct2d(8, act_layer=nn.ReLU6),
        Residual(nn.Conv2d(8, 8, (5, 3), padding=(2, 1), groups=8), nn.BatchNorm2d(8), nn.ReLU()),
        Doubling(8),
    )
    network(torch.rand(1, 4, 8, 8))  # So that the norms have statistics of their own.
    network[1].weight.data *= 40  # And so that some values pass 6.
    graph = to_plain_graph(network.eval(), 4, "out")
    session = onnxruntime.InferenceSession(graph.SerializeToString(), providers=["CPUExecutionProvider"])
    for height, width in ((2, 44), (12, 6)):
        image = np.random.default_rng(0).integers(0, 255, (1, height, width, 4), np.uint8)
        expected = network(torch.from_numpy(image).permute(0, 3, 1, 2) / 255).permute(0, 2, 3, 1).detach()
        np.testing.assert_allclose(session.run(["out"], {"images": image})[0], expected, atol=1e-4)


@pytest.mark.parametrize(
    "layer", [nn.GELU(), nn.BatchNorm2d(4), nn.Conv2d(4, 4, 3, padding=1, padding_mode="reflect"), Shifted()]
)
def test_any_other_layer_is_refused(layer):
    with pytest.raises(GraphError):
        to_plain_graph(nn.Sequential(layer).eval(), 4, "out")
