"""The training loop, which can be stopped and taken up again."""

import copy
import hashlib
import logging
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import torch
from torch import Tensor
from torch.optim import swa_utils

from edge.segment.classes import Role
from edge.system.files import replacing
from export.kinds.dense.crops import Batch, Cropper
from export.kinds.dense.encoder import freeze_early_layers, load_encoder
from export.kinds.dense.examples import Example
from export.kinds.dense.loss import coarse_loss, loss
from export.kinds.dense.muon import Muon, mixes_channels
from export.kinds.dense.network import Decoder, DenseNet, Learner
from export.kinds.dense.recipe import MOST_STEPS, Recipe
from export.kinds.dense.twin import faster_twin
from export.kinds.progress import progress

log = logging.getLogger(__name__)

_WARM_UP = 0.08
_HOLDOUT_SHARE = 0.5
"""The share of training after which held-back frames are scored, and join the others."""
_AVERAGE_EVERY = 2
_SAVE_EVERY_S = 30


def fit(
    recipe: Recipe,
    roles: Sequence[Role],
    examples: Sequence[Example],
    held_back: Sequence[Example],
    work: Path,
    trial_steps: int | None = None,
) -> tuple[DenseNet, DenseNet | None]:
    """The network and, if frames are held back, a copy from before it saw them. Both are on the CPU.

    A trial stops after so many of the recipe's steps. The whole run then goes on from there.
    """
    trainer = _Trainer(recipe, roles)
    key = _run_key(recipe, roles, examples, held_back)
    after_trial = work / f"{key}-trial.pt"
    checkpoint = after_trial if trial_steps else work / f"{key}.pt"
    last = trial_steps or recipe.steps
    if saved := next((path for path in (checkpoint, after_trial) if path.exists()), None):
        trainer.load(saved)
        log.info("going on from step %d of %d", trainer.step, last)
    depth = "deep" if recipe.is_deep else "shallow"
    processor = "GPU" if trainer.device.type == "cuda" else "CPU"
    what = f"{'trying' if trial_steps else 'training'} the {depth} network for {last} steps on the {processor}"
    saved_at = time.monotonic()
    with progress(what, last, trainer.step) as report:

        def train_until(end: int, frames: Sequence[Example]) -> None:
            nonlocal saved_at
            for batch in Cropper(recipe, frames).batches(range(trainer.step, end)):
                trainer.take_step(batch)
                if time.monotonic() - saved_at >= _SAVE_EVERY_S or trainer.step == last:
                    trainer.save(checkpoint)
                    saved_at = time.monotonic()
                report(trainer.step)

        halfway = int(_HOLDOUT_SHARE * recipe.steps)
        if held_back and trainer.holdout_network is None:
            train_until(min(halfway, last), examples)
            if trainer.step == halfway:
                trainer.holdout_network = trainer.averaged_network()
        train_until(last, [*examples, *held_back])
    return trainer.averaged_network(), trainer.holdout_network


class _Trainer:
    """All that changes during training."""

    def __init__(self, recipe: Recipe, roles: Sequence[Role]) -> None:
        self._recipe = recipe
        self._roles = roles
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.step = 0
        self.holdout_network: DenseNet | None = None

        torch.manual_seed(recipe.seed)
        torch.backends.cudnn.deterministic = True
        encoder = load_encoder(recipe.encoder, is_deep=recipe.is_deep)
        decoder = Decoder(encoder, len(roles))
        self._network = DenseNet(encoder, decoder).to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        if recipe.is_deep:
            freeze_early_layers(encoder)
        learning = faster_twin(encoder.train(not recipe.is_deep))
        self._learner = Learner(learning, decoder, recipe.dropout).to(self.device)
        self._optimisers = _optimisers(self._learner)
        decay = max(0, 1 - _AVERAGE_EVERY / (recipe.averaged * recipe.steps))
        self._average = swa_utils.AveragedModel(
            self._network, multi_avg_fn=swa_utils.get_ema_multi_avg_fn(decay), use_buffers=True
        )

    def take_step(self, batch: Batch) -> None:
        recipe = self._recipe
        done = self.step / recipe.steps
        pace = min(0.04 + done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
        for optimiser in self._optimisers.values():
            for group, rate in zip(optimiser.param_groups, (recipe.encoder_rate, recipe.decoder_rate), strict=True):
                group["lr"] = rate * pace
        images, targets, knows_water = (torch.from_numpy(part).to(self.device) for part in batch)
        torch.manual_seed(recipe.seed * MOST_STEPS + self.step)  # So that dropout goes on as it would have.
        self._learner.zero_grad()
        self._loss(images, targets, knows_water).backward()
        for optimiser in self._optimisers.values():
            optimiser.step()
        self.step += 1
        if self.step % _AVERAGE_EVERY == 0:
            self._average.update_parameters(self._network)

    def _loss(self, images: Tensor, targets: Tensor, knows_water: Tensor) -> Tensor:
        logits, coarse = self._learner(images.permute(0, 3, 1, 2) / 255)
        shares = targets.permute(0, 3, 1, 2).contiguous() / 255
        return loss(logits, shares, knows_water, self._roles) + self._recipe.coarse_weight * coarse_loss(coarse, shares)

    def averaged_network(self) -> DenseNet:
        network = cast(DenseNet, copy.deepcopy(self._average.module))
        network.decoder.favour_trash(self._recipe.trash_bias)
        return network.cpu().eval()

    def save(self, path: Path) -> None:
        state = {name: part.state_dict() for name, part in self._parts().items()}
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as scratch:
            torch.save(state | {"step": self.step}, scratch)

    def load(self, path: Path) -> None:
        state = torch.load(path, self.device)
        self.step = state["step"]
        if "holdout" in state:
            self.holdout_network = self.averaged_network()
        for name, part in self._parts().items():
            part.load_state_dict(state[name])

    def _parts(self) -> dict[str, Any]:
        parts: dict[str, Any] = {"network": self._network, "coarse head": self._learner.coarse_head}
        parts |= {**self._optimisers, "average": self._average}
        return parts | ({"holdout": self.holdout_network} if self.holdout_network else {})


def _optimisers(learner: Learner) -> dict[str, torch.optim.Optimizer]:
    """Each has two groups of weights: the encoder's, and the rest. AdamW takes all that Muon does not."""
    inner = [*learner.encoder.parameters(), *learner.decoder.parameters()]
    for_muon = set(filter(mixes_channels, inner)) - set(learner.decoder.head[-1].parameters())
    parts = ([*learner.encoder.parameters()], [*learner.decoder.parameters(), *learner.coarse_head.parameters()])
    rest = [{"params": [weight for weight in part if weight not in for_muon]} for part in parts]
    return {
        "muon": Muon([{"params": [weight for weight in part if weight in for_muon]} for part in parts]),
        "adamw": torch.optim.AdamW(rest, betas=(0.9, 0.98), weight_decay=0.02, fused=True),
    }


def _run_key(recipe: Recipe, roles: Sequence[Role], examples: Sequence[Example], held_back: Sequence[Example]) -> str:
    """A run is taken up again only if it is the very same run."""
    digest = hashlib.sha256(repr((recipe, roles, len(held_back))).encode())
    for example in (*examples, *held_back):
        digest.update(example.image.tobytes())
        digest.update(example.target.tobytes())
    return digest.hexdigest()[:12]
