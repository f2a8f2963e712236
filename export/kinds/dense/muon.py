"""Muon, an optimiser that learns in fewer steps than Adam, since no direction of a layer's change drowns the others.

torch's own takes no convolutions, and works in bfloat16, which most CPUs only emulate.
"""

import torch
from torch import Tensor
from torch.nn import functional
from torch.optim.optimizer import ParamsT

_MOMENTUM = 0.9
_ROUNDS = 5
_POLYNOMIAL = (3.4445, -4.775, 2.0315)
"""Of x, x^3 and x^5, from Jordan et al. 2024. Repeated, it takes every singular value near to 1."""
_USUAL_CHANGE = 0.2
"""Adam moves each weight by about this share of its rate, so the two optimisers' rates mean the same."""


def mixes_channels(weight: Tensor) -> bool:
    """Whether it suits Muon: a convolution's weights, but not a depthwise one's, nor those that read the picture."""
    return weight.ndim == 4 and weight.shape[1] > 3


class Muon(torch.optim.Optimizer):
    def __init__(self, groups: ParamsT) -> None:
        super().__init__(groups, {"lr": 0.0})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in (weight for weight in group["params"] if weight.grad is not None):
                momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
                momentum.lerp_(weight.grad, 1 - _MOMENTUM)
                change = orthogonalised(weight.grad.lerp(momentum, _MOMENTUM).flatten(1))
                weight.sub_(change.reshape(weight.shape), alpha=group["lr"] * _USUAL_CHANGE * max(change.shape) ** 0.5)


def orthogonalised(matrix: Tensor) -> Tensor:
    """With the same singular vectors, and singular values near 1. The rounds work on its small square alone."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    linear, cubic, quintic = _POLYNOMIAL
    matrix = functional.normalize(matrix, dim=(0, 1))
    square = matrix @ matrix.T
    product = torch.eye(len(matrix), device=matrix.device)
    for _ in range(_ROUNDS):
        factor = torch.addmm(square, square, square, beta=cubic, alpha=quintic)
        factor.diagonal().add_(linear)
        product = factor @ product
        square = factor @ square @ factor
    return product @ matrix
