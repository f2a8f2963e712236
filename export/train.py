"""`interceptor train`: labels in, a verified model and a verdict on it out."""

import importlib
import inspect
import logging
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from edge.errors import UserError
from edge.segment.model import load_model
from export.appearance import record_labelled
from export.kinds.defaults import TRAINERS
from export.kinds.job import Job
from export.labels.dataset import TRASH, Dataset
from export.labels.frames import spread
from export.package import Draft
from export.verify.holdout import assess, describe_coverage

log = logging.getLogger(__name__)

_ASSESSED = {"dense": 120, "yolov8": 120}
_ASSESSED_IF_SLOW = 6


def train_model(
    dataset: Dataset,
    output: Path,
    kind: str,
    split: str | None,
    locations: Sequence[str],
    seed: int,
    options: dict[str, Any],
) -> Iterator[str]:
    """Yields what to tell the user. `options` are the kind's own."""
    train = importlib.import_module(TRAINERS[kind]).train
    accepted = inspect.signature(train).parameters
    if foreign := [name for name in options if name not in accepted]:
        raise UserError(f"--{foreign[0]} does not apply to --kind {kind}")
    split = split or dataset.usual_split
    sides = dataset.split(split)
    samples = dataset.at(locations, sides.train)
    if not any(dataset.has(part, samples) for part in TRASH):
        raise UserError("none of the training frames has any trash labelled")
    log.info("%d training frames%s", len(samples), f", leaving out the test frames of {split}" if split else "")
    job = Job(dataset, samples, output.with_name(f"{output.name}.work"), split, seed, has_tests=bool(split))
    draft: Draft = train(job, **options, **({"kind": kind} if "kind" in accepted else {}))
    record_labelled(draft, dataset, samples)
    draft.write(output)
    shutil.rmtree(job.work, ignore_errors=True)
    yield f"Wrote {output}"
    yield describe_coverage(dataset, samples)

    learned = draft.manifest.trained_on.frames
    unseen = [sample for sample in dataset.at(locations, sides.test) if sample.digest not in learned]
    overlays = output.with_name(f"{output.name}.worst")
    if unseen or not draft.holdout_model:
        unseen = spread(unseen, _ASSESSED.get(kind, _ASSESSED_IF_SLOW))
        yield assess(load_model(output), dataset, unseen, overlays)
    else:
        model, held_back = draft.holdout_model
        yield assess(model, dataset, held_back, overlays)
        yield "Those frames were held back for the first part of training, scored, and then learned as well."
