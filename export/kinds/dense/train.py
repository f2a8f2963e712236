"""From a few labelled frames to a verified `dense` model."""

import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
import onnx
import torch
from torch.nn import functional
from tqdm import tqdm

from edge.arrays import Array, Mask, Rect, Rgb, area
from edge.segment.kinds.dense import CELL, STRIDE, network_input
from edge.segment.manifest import Manifest
from export.graphs.convert import to_graph, to_half
from export.graphs.quantise import give_bytes, quantise
from export.kinds.dense.crops import KNOWN, PARTS, make_example
from export.kinds.dense.fit import fit
from export.kinds.dense.network import Deployed
from export.kinds.dense.recipe import DEFAULT_ENCODER, Recipe, usual_size, usual_steps
from export.kinds.job import Job
from export.labels.frames import spread
from export.labels.sample import Sample
from export.package import Draft
from export.verify.holdout import LEAST_FRAMES
from export.verify.margin import measure_margin
from export.verify.verifier import LEAST_FRAMES as LEAST_JUDGES
from export.verify.verifier import Verifier

SECONDS = 230.0
"""With loading and export, the whole command then stays within five minutes."""
MOST_FRAMES = 400
"""The steps draw at most 22,000 crops, so more frames would cost memory and add nothing."""
_MARGIN = 32
_EXPORT_FRAMES = 24
_MOST_HELD_BACK = 12


def train(job: Job, *, encoder: str = DEFAULT_ENCODER, size: int | None = None, steps: int | None = None) -> Draft:
    job = replace(job, samples=spread(job.samples, MOST_FRAMES))
    size = size or usual_size(max(max(sample.size_wh) for sample in job.samples))
    roles = [role for role, parts in PARTS.items() if any(job.dataset.has(part, job.samples) for part in parts)]
    held_back = _hold_back(job)
    reading = tqdm(job.samples, "reading", unit="frame", leave=False, disable=None)
    examples = {sample: make_example(job.dataset, sample, size) for sample in reading}
    labelled = sum(area(example.target[..., KNOWN]) for example in examples.values())
    recipe = Recipe(encoder, steps or usual_steps(labelled), job.seed)
    later = [examples.pop(sample) for sample in held_back]
    network, holdout_model = fit(recipe, roles, list(examples.values()), later, math.inf if steps else SECONDS)

    module = Deployed(network)
    record = job.record(encoder, job.samples)
    manifest = Manifest(kind="dense", classes=list(roles), size=size, margin=_MARGIN, trained_on=record)
    draft = _draft(manifest, module)
    full = spread([example for example in [*examples.values(), *later] if example.target[..., 0].any()], _EXPORT_FRAMES)
    known = [mask > 0 for mask in _enough([example.target[..., KNOWN] for example in full])]
    verifier = Verifier(draft, _enough([example.image for example in full]), known=known)
    if verifier.check_source(lambda image: _source_trash(module, image)) and not job.quick:
        verifier.try_variant("fp16", lambda _: {"model": to_half(draft.graph("model"), lambda _: False)})
        verifier.try_variant("int8", lambda images: {"model": _int8(draft.graph("model"), images)})
        measure_margin(verifier, ())
    verifier.add_probe()
    if holdout_model:
        draft.holdout_model = (_draft(manifest, Deployed(holdout_model)).start(), held_back)
    return draft


def _hold_back(job: Job) -> list[Sample]:
    """A quarter of the frames, if the labels have no test frames of their own and that is enough to tell by."""
    full = [sample for sample in job.samples if job.dataset.has("in", [sample])]
    if job.has_tests or len(full) // 4 < LEAST_FRAMES:
        return []
    return spread(full[1:-1], min(len(full) // 4, _MOST_HELD_BACK))


def _draft(manifest: Manifest, module: Deployed) -> Draft:
    blank = torch.zeros(1, 4 * STRIDE, 4 * STRIDE, 4, dtype=torch.uint8)
    axes = {"images": {1: "height", 2: "width"}, "cells": {1: "rows", 2: "columns"}}
    graph = to_graph(module, {"images": blank}, ["cells"], axes, stride=STRIDE)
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


def _whole(image: Rgb) -> Array:
    return network_input(image, Rect.whole(image).snapped(STRIDE))


def _source_trash(module: Deployed, image: Rgb) -> Mask:
    with torch.no_grad():
        logits = functional.pixel_shuffle(module(torch.from_numpy(_whole(image))).permute(0, 3, 1, 2), CELL)
    return np.asarray(logits[0, 0] > 0)[Rect.whole(image).slices]


def _int8(graph: onnx.ModelProto, images: Sequence[Rgb]) -> onnx.ModelProto:
    """Only the logits' signs matter. With the negative ones cut off, the bytes themselves say as much."""
    last = next(node for node in graph.graph.node if "cells" in node.output)
    graph.graph.node.insert(
        list(graph.graph.node).index(last), onnx.helper.make_node("Relu", last.input, ["signs"], "signs")
    )
    last.input[0] = "signs"
    return give_bytes(quantise(graph, map(_whole, images), lambda _: False))
