"""The training loop."""

import copy
import logging
import time
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from edge.segment.classes import Role
from edge.segment.kinds.dense import CELL
from export.kinds.dense.crops import KNOWN, PARTS, Cropper, Example
from export.kinds.dense.network import DenseNet
from export.kinds.dense.recipe import Recipe

log = logging.getLogger(__name__)

_WARM_UP = 0.08
_HOLDOUT_SHARE = 0.5
"""The share of training after which held-back frames are scored, and join the others."""
_EDGE_WEIGHT, _OVERLAP_WEIGHT, _OTHER_CLASS_WEIGHT = 2.0, 3.0, 0.3


def fit(
    recipe: Recipe, roles: Sequence[Role], examples: Sequence[Example], held_back: Sequence[Example], seconds: float
) -> tuple[DenseNet, DenseNet | None]:
    """The network and, if frames are held back, a copy from before it saw them. Both are on the CPU.

    A machine too slow to take every step in `seconds` goes through the schedule by the clock.
    """
    torch.manual_seed(recipe.seed)
    torch.backends.cudnn.deterministic = True
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network = DenseNet(recipe.encoder, len(roles)).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    decoder = [weight for name, weight in network.named_parameters() if not name.startswith("encoder")]
    groups = [{"params": network.encoder.parameters()}, {"params": decoder}]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.02, fused=True)
    cropper, holdout_model, step, done, started = Cropper(recipe), None, 0, 0.0, time.monotonic()
    with tqdm(total=100, desc=f"training on {device}", disable=None, bar_format="{l_bar}{bar}| {remaining}") as bar:
        while done < 1:
            if held_back and not holdout_model and done >= _HOLDOUT_SHARE:
                holdout_model, examples = copy.deepcopy(network).cpu().eval(), [*examples, *held_back]
            pace = min(0.04 + done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
            for group, rate in zip(optimiser.param_groups, (recipe.encoder_rate, recipe.decoder_rate), strict=True):
                group["lr"] = rate * pace
            images, targets, knows_water = (torch.from_numpy(part).to(device) for part in cropper.batch(examples))
            with torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device)):
                cells = network(images.permute(0, 3, 1, 2))
            logits = functional.pixel_shuffle(cells.float(), CELL).contiguous()
            optimiser.zero_grad()
            loss(logits, targets.permute(0, 3, 1, 2).contiguous(), knows_water, roles).backward()
            optimiser.step()
            step += 1
            # The first tenth is free, so that a slow start alone does not cost a run its repeatability.
            done = max(step / recipe.steps, ((time.monotonic() - started) / seconds - 0.1) / 0.9)
            bar.update(min(100, int(100 * done)) - bar.n)
    if step < recipe.steps:
        log.warning("this machine took %d steps in the time; --steps %d takes them all", step, recipe.steps)
    return network.cpu().eval(), holdout_model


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


def _has_bfloat16(device: torch.device) -> bool:
    """In hardware, where it halves the time. Emulated, it is slower than float."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
