"""From a few labelled frames to a verified `dense` model."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace

import cv2
import numpy as np
import onnx
import torch
from torch.nn import functional
from tqdm import tqdm

from edge.arrays import Array, Mask, Rect, Rgb, iou
from edge.errors import UserError
from edge.segment.classes import Role
from edge.segment.kinds.dense import CELL, STRIDE_SETTING, network_input
from edge.segment.manifest import Manifest
from export.graphs.convert import GraphError, to_graph, to_half
from export.graphs.plain_layers import to_plain_graph
from export.graphs.quantise import give_bytes, quantise
from export.kinds.dense.examples import KNOWN, PARTS, Example, make_example
from export.kinds.dense.fit import fit
from export.kinds.dense.memory import reuse_freed_memory
from export.kinds.dense.network import DenseNet, Deployed
from export.kinds.dense.recipe import DEFAULT_ENCODER, FAST_DEEP_SIZE, MANY_FRAMES, Recipe, choose_recipe, usual_size
from export.kinds.job import Job
from export.labels.frames import spread
from export.labels.sample import Sample
from export.package import Draft
from export.verify.holdout import HeldBack, hold_back
from export.verify.margin import measure_margin
from export.verify.verifier import LEAST_FRAMES as LEAST_JUDGES
from export.verify.verifier import Verifier

log = logging.getLogger(__name__)

type Examples = dict[Sample, Example]

MOST_FRAMES = 2000
"""They take about 4 GB, and the longest schedule draws only 14 crops from each."""
_MARGIN = 32
_RGBA = 4
_EXPORT_FRAMES = 24
_LEAST_TRIAL_STEPS = 100
_TRIAL_SHARE = 0.15
"""Of the shallow network's steps. By then its warm-up is over, and its running average has caught up."""
_TRIAL_FRAMES = 10
_PLAIN_IOU = 0.75
"""The trial reaches 0.91 on the stand-in. A whole shallow training reaches about 0.3 on new frames of the lake."""


def train(job: Job, *, encoder: str = DEFAULT_ENCODER, size: int | None = None, steps: int | None = None) -> Draft:
    reuse_freed_memory()
    if len(job.samples) > MOST_FRAMES:
        log.info("learning from %d of them, evenly spread", MOST_FRAMES)
    job = replace(job, samples=spread(job.samples, MOST_FRAMES))
    encoder = encoder.removeprefix("timm/")
    size, is_deep, examples = _choose_network(job, encoder, size, steps)
    held = _held_back(job, examples)
    recipe = choose_recipe(len(examples), encoder, steps, job.seed, is_deep=is_deep)
    network, holdout_model = _learn(job, recipe, examples, held)

    module = Deployed(network)
    manifest = Manifest(
        kind="dense",
        classes=list(_roles(job)),
        size=size,
        margin=_MARGIN,
        settings={STRIDE_SETTING: module.stride},
        trained_on=job.record(encoder, job.samples),
    )
    draft = _draft(manifest, module)
    full = spread(_with_trash(examples.values()), _EXPORT_FRAMES)
    known = [mask > 0 for mask in _enough([example.target[..., KNOWN] for example in full])]
    verifier = Verifier(draft, _enough([example.image for example in full]), known=known)
    if verifier.check_source(lambda image: _source_trash(module, image)) and not job.quick:
        verifier.try_variant("fp16", lambda _: {"model": to_half(draft.graph("model"), lambda _: False)})
        verifier.try_variant("int8", lambda images: {"model": _int8(draft.graph("model"), images, module.stride)})
        measure_margin(verifier, ())
    verifier.add_probe()
    if holdout_model:
        draft.holdout_model = (_draft(manifest, Deployed(holdout_model)).start(), held.scored)
    return draft


def _roles(job: Job) -> list[Role]:
    return [role for role, parts in PARTS.items() if any(job.dataset.has(part, job.samples) for part in parts)]


def _with_trash(examples: Iterable[Example]) -> list[Example]:
    return [example for example in examples if len(example.trash_spots)]


def _held_back(job: Job, examples: Examples) -> HeldBack:
    """None are, if the labels have a test split, or if no trash would be left to learn from."""
    held = HeldBack() if job.has_tests else hold_back(job.dataset, job.samples)
    return held if _with_trash(examples[sample] for sample in examples.keys() - held.frames) else HeldBack()


def _learn(
    job: Job, recipe: Recipe, examples: Examples, held: HeldBack, trial_steps: int | None = None
) -> tuple[DenseNet, DenseNet | None]:
    held_frames = held.frames
    first = [example for sample, example in examples.items() if sample not in held_frames]
    later = [example for sample, example in examples.items() if sample in held_frames]
    return fit(recipe, _roles(job), first, later, job.work, trial_steps)


def _choose_network(job: Job, encoder: str, size: int | None, steps: int | None) -> tuple[int, bool, Examples]:
    """The size, whether the network is deep, and the frames at that size.

    A model from a few large frames has the time for fine outlines or for depth, but not for both.
    """
    full_size = size or usual_size(max(max(sample.size_wh) for sample in job.samples))
    examples = _read(job, full_size)
    if size or full_size <= FAST_DEEP_SIZE or len(examples) >= MANY_FRAMES:
        return full_size, True, examples
    if _is_plain_to_see(job, encoder, steps, examples):
        return full_size, False, examples
    return FAST_DEEP_SIZE, True, _read(job, FAST_DEEP_SIZE)


def _read(job: Job, size: int) -> Examples:
    reading = tqdm(job.samples, "reading", unit="frame", leave=False, disable=None)
    examples = {sample: make_example(job.dataset, sample, size) for sample in reading}
    if not _with_trash(examples.values()):
        raise UserError(f"at {size} px, all of the labelled trash is under one pixel; give a larger --size")
    return examples


def _is_plain_to_see(job: Job, encoder: str, steps: int | None, examples: Examples) -> bool:
    """Whether colour and texture tell this site's trash, so that the shallow network learns it at once."""
    recipe = choose_recipe(len(examples), encoder, steps and max(steps, _LEAST_TRIAL_STEPS), job.seed, is_deep=False)
    trial_steps = max(_LEAST_TRIAL_STEPS, int(_TRIAL_SHARE * recipe.steps))
    network, _ = _learn(job, recipe, examples, _held_back(job, examples), trial_steps)
    module = Deployed(network)
    score = np.mean(
        [
            iou(_source_trash(module, example.image) & (example.target[..., KNOWN] > 127), example.target[..., 0] > 127)
            for example in spread(_with_trash(examples.values()), _TRIAL_FRAMES)
        ]
    )
    is_plain = bool(score >= _PLAIN_IOU)
    log.info(
        "that trial reached an IoU of %.0f%%, so the network will be %s", 100 * score, "shallow" if is_plain else "deep"
    )
    return is_plain


def _draft(manifest: Manifest, module: Deployed) -> Draft:
    try:
        graph = to_plain_graph(module.network, _RGBA, "cells")
    except GraphError:  # An encoder of the user's own choice may have any layers.
        blank = torch.zeros(1, 4 * module.stride, 4 * module.stride, _RGBA, dtype=torch.uint8)
        axes = {"images": {1: "height", 2: "width"}, "cells": {1: "rows", 2: "columns"}}
        graph = to_graph(module, {"images": blank}, ["cells"], axes, stride=module.stride)
    return Draft(manifest, {"fp32/model.onnx": graph.SerializeToString()})


def _enough(images: list[Array]) -> list[Array]:
    """Frames at even places calibrate and the others judge. With too few, mirrored copies fill the places."""
    if len(images) >= 2 * LEAST_JUDGES:
        return images
    pairs = [(cv2.flip(image, 1), image) for image in images]
    if len(pairs) < LEAST_JUDGES:
        pairs += [(cv2.flip(image, 0), cv2.flip(image, -1)) for image in images]
    if len(pairs) < LEAST_JUDGES:
        pairs += [(cv2.transpose(a), cv2.transpose(b)) for a, b in pairs]
    return [image for pair in pairs for image in pair]


def _whole(image: Rgb, stride: int) -> Array:
    return network_input(image, Rect.whole(image).snapped(stride))


def _source_trash(module: Deployed, image: Rgb) -> Mask:
    with torch.no_grad():
        logits = functional.pixel_shuffle(
            module(torch.from_numpy(_whole(image, module.stride))).permute(0, 3, 1, 2), CELL
        )
    return np.asarray(logits[0, 0] > 0)[Rect.whole(image).slices]


def _int8(graph: onnx.ModelProto, images: Sequence[Rgb], stride: int) -> onnx.ModelProto:
    """Only the logits' signs matter. With the negative ones cut off, the bytes themselves say as much."""
    last = next(node for node in graph.graph.node if "cells" in node.output)
    graph.graph.node.insert(
        list(graph.graph.node).index(last), onnx.helper.make_node("Relu", last.input, ["signs"], "signs")
    )
    last.input[0] = "signs"
    return give_bytes(quantise(graph, (_whole(image, stride) for image in images), lambda _: False))
