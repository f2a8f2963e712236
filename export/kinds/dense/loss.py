"""What training lowers."""

from collections.abc import Sequence

from torch import Tensor
from torch.nn import functional

from edge.segment.classes import Role
from export.kinds.dense.examples import KNOWN, PARTS

_EDGE_WEIGHT = 2.0
_OVERLAP_WEIGHT = 3.0
_OTHER_CLASS_WEIGHT = 0.3


def loss(logits: Tensor, targets: Tensor, knows_water: Tensor, roles: Sequence[Role]) -> Tensor:
    """Cross-entropy that is heavier on the edges of trash, plus each crop's soft IoU. Unknown pixels add nothing."""
    known, trash = (targets[:, KNOWN] > 0.9).float(), targets[:, 0]
    weights = known * (1 + _EDGE_WEIGHT * ((trash > 0.02) & (trash < 0.98)))
    total = logits.new_zeros(())
    for channel, role in enumerate(roles):
        own = weights * knows_water[:, None, None] if role == "water" else weights
        share = targets[:, list(PARTS).index(role)]
        entropy = functional.binary_cross_entropy_with_logits(logits[:, channel], share, own, reduction="sum")
        total = total + entropy / known.sum().clamp(1) * (1 if role == "trash" else _OTHER_CLASS_WEIGHT)
    found, true = logits[:, 0].sigmoid() * known, trash * known
    wrong, both = (found - true).abs().sum((1, 2)), (found + true).sum((1, 2))
    return total + _OVERLAP_WEIGHT * (2 * wrong / (both + wrong + 100)).mean()


def coarse_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy of coarse trash logits, against the share of each of their cells that is trash."""
    shares = functional.adaptive_avg_pool2d(targets, (logits.shape[2], logits.shape[3]))
    return functional.binary_cross_entropy_with_logits(logits[:, 0], shares[:, 0], (shares[:, KNOWN] > 0.9).float())
