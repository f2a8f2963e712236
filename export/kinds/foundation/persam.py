"""The `persam` and `persam-f` kinds: SAM's graphs, and a target learned from a few masks."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial

import cv2
import numpy as np
import torch
from torch.nn import functional

from edge.arrays import Array, Mask, Rect, Rgb, cut_out, fit, iou, size_of
from edge.segment.kinds.persam import (
    DEFAULT_MFS,
    EMBEDDING,
    POSITIVE,
    SCALE_WEIGHTS,
    TARGET,
    PerSam,
    Sam,
    similarity_map,
)
from edge.segment.manifest import Manifest
from edge.segment.runtime import Runtime
from export.kinds.defaults import PAPER_SAM
from export.kinds.foundation import variants
from export.kinds.foundation.sam import TorchSam, sam_graphs
from export.kinds.job import Job
from export.kinds.progress import progress
from export.kinds.prompts import CANDIDATES, Prompt, choose_prompts, training_candidates
from export.package import Draft, RuntimeType
from export.verify.holdout import labelled

log = logging.getLogger(__name__)

EPOCHS = 1000
_MFS_TRIED = [step / 200 for step in range(200)]


def train(
    job: Job,
    *,
    kind: str,
    encoder: str = PAPER_SAM,
    prompt: Sequence[str] = (),
    prompts: int = 1,
    masks: int | None = None,
    mfs: float | None = None,
    epochs: int = EPOCHS,
) -> Draft:
    """Unless they are given, the prompts and the MFS are those that score best on a few labelled frames."""
    candidates = choose_prompts(job, prompt, max(prompts, CANDIDATES), masks)
    builder = PerSamBuilder(encoder)
    trials = PromptTrials(builder, job, kind, epochs, mfs)
    chosen = candidates if prompt else trials.best_prompts(candidates, prompts)
    trial = trials.run(tuple(chosen))
    names = ", ".join(own.sample.name for own in chosen)
    log.info("prompt %s with MFS %.3f: mean IoU %.1f%% on the frames that scored it", names, trial.mfs, 100 * trial.iou)

    draft = trial.draft
    learned = [*(own.sample for own in candidates), *trials.samples]
    draft.update(settings={"mfs": trial.mfs}, trained_on=job.record(encoder, learned))
    source = PerSam(draft.runtime(), builder.source)
    images = trial.images_with_trash or trials.images
    return variants.finish(draft, "encoder", images, lambda image: source.segment(image, Rect.whole(image)).trash)


@dataclass(frozen=True, eq=False)
class _Trial:
    draft: Draft
    mfs: float
    iou: float
    images_with_trash: list[Rgb]
    """Those in which it finds some."""


class PromptTrials:
    """Tries prompts on a few labelled frames, each at the MFS that suits it best."""

    def __init__(self, builder: PerSamBuilder, job: Job, kind: str, epochs: int, mfs: float | None) -> None:
        self._draft = partial(builder.draft, job, kind, mfs=DEFAULT_MFS, epochs=epochs)
        self._builder = builder
        self._thresholds = _MFS_TRIED if mfs is None else [mfs]
        self.samples = [own.sample for own in training_candidates(job.dataset, job.samples, variants.FRAMES)]
        sizes = [fit(sample.size_wh, (builder.source.size,) * 2) for sample in self.samples]
        self.images = [sample.pixels(size_wh) for sample, size_wh in zip(self.samples, sizes, strict=True)]
        self._labels = [labelled(job.dataset, *pair) for pair in zip(self.samples, sizes, strict=True)]
        self.run = cache(self._run)

    def best_prompts(self, candidates: Sequence[Prompt], count: int) -> Sequence[Prompt]:
        if len(candidates) <= count:
            return candidates
        scores = {}
        with progress("choosing the prompt", len(candidates)) as report:
            for candidate in candidates:
                scores[candidate] = self.run((candidate,)).iou
                report(len(scores))
        return sorted(candidates, key=lambda candidate: -scores[candidate])[:count]

    def _run(self, prompts: tuple[Prompt, ...]) -> _Trial:
        draft = self._draft(prompts)
        persam = PerSam(draft.runtime(), self._builder.sam(draft))
        grades = [persam.grade(image, min(self._thresholds)) for image in self.images]

        # A prompt matches its own frame at an MFS at which it finds nothing in any other.
        own_frames = {prompt.sample for prompt in prompts}
        others = [index for index, sample in enumerate(self.samples) if sample not in own_frames]
        pairs = [(grades[index], self._labels[index]) for index in others or range(len(grades))]

        def score(mfs: float) -> float:
            return float(np.mean([iou(truth, PerSam.cut(own, mfs) & region) for own, (region, truth) in pairs]))

        scores = np.array([score(mfs) for mfs in self._thresholds])
        # Of equal scores the middle one, which leaves most room on both sides.
        best = np.flatnonzero(scores == scores.max())
        mfs = self._thresholds[best[len(best) // 2]]
        found = [image for image, own in zip(self.images, grades, strict=True) if PerSam.cut(own, mfs).any()]
        return _Trial(draft, mfs, scores.max(), found)


class _CachingSam(Sam):
    """Encodes each of the latest frames once, since that takes most of the time."""

    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        self._encode_bytes = lru_cache(2 * CANDIDATES)(self._encode)

    def encode(self, image: Rgb) -> Array:
        return self._encode_bytes(image.tobytes(), image.shape)

    def _encode(self, pixels: bytes, shape: tuple[int, ...]) -> Array:
        return super().encode(np.frombuffer(pixels, np.uint8).reshape(shape))


@dataclass(frozen=True, eq=False)
class _Example:
    features: Array
    mask: Mask


class PerSamBuilder:
    def __init__(self, encoder: str, runtime_type: RuntimeType = Runtime) -> None:
        self.source, self._name, self._runtime_type = TorchSam(encoder), encoder, runtime_type
        self._sam: Sam | None = None

    def sam(self, draft: Draft) -> Sam:
        """All of this builder's drafts have the same graphs, so they share one."""
        self._sam = self._sam or _CachingSam(draft.runtime())
        return self._sam

    def draft(self, job: Job, kind: str, prompts: Sequence[Prompt], mfs: float, epochs: int = EPOCHS) -> Draft:
        size, examples = self.source.size, []
        record = job.record(self._name, [prompt.sample for prompt in prompts])
        manifest = Manifest(kind=kind, classes=["trash"], size=size, settings={"mfs": mfs}, trained_on=record)
        draft = Draft(manifest, dict(self._graphs), self._runtime_type)
        sam = self.sam(draft)
        for prompt in prompts:
            size_wh = fit(prompt.sample.size_wh, (size, size))
            features = sam.encode(prompt.sample.pixels(size_wh))
            examples += [_Example(features, runs.resized(size_wh).to_mask()) for runs in prompt.masks]
        pooled = np.array([_pool(example, size, with_max=kind == "persam-f") for example in examples])
        target = (pooled / np.linalg.norm(pooled, axis=1, keepdims=True)).mean(0)
        draft.add_array(TARGET, target)
        draft.add_array(EMBEDDING, pooled.mean(0))
        if kind == "persam-f":
            draft.add_array(SCALE_WEIGHTS, _fit_scales(sam, examples, target, epochs))
        return draft

    @cached_property
    def _graphs(self) -> dict[str, bytes]:
        return sam_graphs(self.source)


def _pool(example: _Example, size: int, *, with_max: bool) -> Array:
    """One feature for a mask, from the cells that it covers."""
    square = cut_out(example.mask.astype(np.float32), Rect(0, 0, size, size), 0)
    cells_wh = example.features.shape[:1:-1]
    chosen = cv2.resize(square, cells_wh) > 0
    if not chosen.any():  # A patch so small that it misses the middle of every cell.
        share = cv2.resize(square, cells_wh, interpolation=cv2.INTER_AREA)
        chosen = share == share.max()
    features = example.features[0][:, chosen]
    return np.asarray((features.mean(1) + features.max(1)) / 2 if with_max else features.mean(1))


def _fit_scales(sam: Sam, examples: Sequence[_Example], target: Array, epochs: int) -> Array:
    """The three scales' weights, of which two are free. The decoder's output does not depend on them."""
    pairs = []
    for example in examples:
        _, _, _, (x, y) = cv2.minMaxLoc(similarity_map(example.features, target, size_of(example.mask), sam.size))
        scales = sam.decode(example.features, [(x, y, POSITIVE)])[0][1:]
        # At the logits' own resolution, with each cell's share of the mask as its truth.
        cells_wh = fit(size_of(example.mask), scales.shape[1:])
        truth = cv2.resize(example.mask.astype(np.float32), cells_wh, interpolation=cv2.INTER_AREA)
        pairs.append((torch.tensor(scales[:, : cells_wh[1], : cells_wh[0]]).flatten(1), torch.tensor(truth).ravel()))
    free = torch.full((2,), 1 / 3, requires_grad=True)
    optimiser = torch.optim.AdamW([free], lr=1e-3, eps=1e-4)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, epochs)
    for logits, share in pairs * epochs:
        optimiser.zero_grad()
        _dice_and_focal(_all_three(free) @ logits, share).backward()
        optimiser.step()
        schedule.step()
    return _all_three(free).detach().numpy()


def _all_three(free: torch.Tensor) -> torch.Tensor:
    return torch.cat([1 - free.sum(0, keepdim=True), free])


def _dice_and_focal(logits: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
    chance = logits.sigmoid()
    dice = 1 - (2 * chance @ truth + 1) / (chance.sum() + truth.sum() + 1)
    missed = 0.25 * truth * (1 - chance) ** 2 * functional.softplus(-logits)
    invented = 0.75 * (1 - truth) * chance**2 * functional.softplus(logits)
    return dice + (missed + invented).mean()
