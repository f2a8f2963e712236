"""`bench accuracy`: a model or a folder of masks, scored by location."""

import io
import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import tqdm

from benchmarks.protocols import Deployed, Paper, Stills
from benchmarks.scoring import PAPER_WH, Scorer, Summary
from benchmarks.sites import site_geometries
from benchmarks.tables import cell, markdown
from edge.arrays import Mask, size_of
from edge.capture.decode import CorruptFrame, Frame, read_picture
from edge.capture.files import list_files
from edge.errors import UserError
from edge.segment.archive import open_archive
from edge.segment.manifest import Training
from edge.segment.model import load_model
from export.labels.dataset import Dataset
from export.labels.sample import Sample

log = logging.getLogger(__name__)

_COLUMNS = {
    "miou_in": "mIoU-In",
    "miou_in_std": "±",
    "miou_in_nonempty": "With trash",
    "two_class_miou": "Two-class",
    "false_coverage": "False cover",
    "miou_water": "Water",
    "miou_out": "Out",
    "miou_barrier": "Barrier",
    "miou_small": "Small",
    "miou_medium": "Medium",
    "miou_large": "Large",
    "hamming_pos": "Hamming +",
    "hamming_neg": "Hamming -",
    "n_frames": "Frames",
    "n_rejected": "Rejected",
    "n_learned": "Left out",
}
_DIGITS = {"hamming_pos": 3, "hamming_neg": 3, "false_coverage": 2}


def score_model(dataset: Dataset, split: str | None, path: Path, protocol: str) -> dict[str, Summary]:
    sides = dataset.split(split)
    try:
        manifest = open_archive(path).manifest
    except UserError as error:
        raise UserError(f"model {path}: {error}") from None
    learned = learned_from(dataset, manifest.trained_on if manifest else Training())
    if learned is None:
        log.warning("%s does not say what it learned from, so these frames may include its training data", path)
    known = set(learned or ())
    tests = [sample for sample in sides.test if sample not in known]
    if not tests:
        raise UserError(f"{path} learned from every one of these frames, so none is left to score it on")
    if len(tests) < len(sides.test):
        log.info("leaving out %d frames that the model learned from", len(sides.test) - len(tests))
    sites = site_geometries(dataset, sides.train if split else learned or dataset.split(dataset.usual_split).train)
    by_location = dataset.by_location(tests)
    tests = [sample for own in by_location.values() for sample in own]
    masks: Iterable[Mask | None]
    if protocol == "paper":
        paper = Paper(load_model(path, variant="fp32"), sites, riptseg_layout=dataset.riptseg_layout)
        masks = (_predict(paper, dataset, sample) for sample in tests)
    else:
        deployed = (Stills if protocol == "stills" else Deployed)(path, sites, many=True)
        masks = (mask for name, own in by_location.items() for mask in deployed.many(name, map(Sample.read, own)))
    summaries = score_masks(dataset, tests, masks)
    for location, own in dataset.by_location(sides.test).items():
        if location in summaries:
            summaries[location]["n_learned"] = None if learned is None else len(known.intersection(own))
    return summaries


def learned_from(dataset: Dataset, training: Training) -> list[Sample] | None:
    """The frames of this data set that a model was trained on, or None if nobody knows."""
    if training.frames:
        # By content, which survives renaming, or by place and name, which survives saving again.
        names = set(training.frames.values())
        return [s for s in dataset.samples if dataset.key(s) in names or s.digest in training.frames]
    return dataset.splits[training.split].train if training.split in dataset.splits else None


def score_predictions(dataset: Dataset, split: str | None, folder: Path) -> dict[str, Summary]:
    by_stem = defaultdict(list)
    for path in list_files(folder, [".png"]):
        by_stem[path.stem].append(path)
    files, tests = {}, dataset.split(split).test
    for sample in tests:
        found = by_stem[sample.path.stem]
        found = [path for path in found if dataset.location(sample) in path.relative_to(folder).parts] or found
        if len(found) != 1:
            problem = "more than one prediction" if found else "no prediction"
            raise UserError(f"{folder} has {problem} named {sample.path.stem}.png")
        files[sample] = found[0]
    if len(set(files.values())) < len(files):
        raise UserError(f"locations share frame names, so {folder} needs a subfolder for each location")
    return score_masks(dataset, tests, (_read_mask(files[sample], sample) for sample in tests))


def report(summaries: dict[str, Summary]) -> str:
    def row(name: str, summary: Summary) -> list[str]:
        return [name, *(cell(summary.get(key), _DIGITS.get(key, 1)) for key in _COLUMNS)]

    rows = [row(name, summary) for name, summary in summaries.items()]
    if len(summaries) > 1:
        rows.append(row("mean", {key: mean_over_locations(summaries, key) for key in ("miou_in", "miou_in_nonempty")}))
    return markdown(["Location", *_COLUMNS.values()], rows)


def mean_over_locations(summaries: dict[str, Summary], key: str) -> float | None:
    values = [value for summary in summaries.values() if (value := summary[key]) is not None]
    return float(np.mean(values)) if values else None


def score_masks(dataset: Dataset, tests: Sequence[Sample], masks: Iterable[Mask | None]) -> dict[str, Summary]:
    """There is a mask for each of the tests."""
    scorer = Scorer(dataset)
    scores = scorer.by_location(tqdm(tests, "scoring", unit="frame", leave=False, disable=None), masks)
    return {location: scorer.summarise(location, own) for location, own in sorted(scores.items())}


def _predict(predict: Paper, dataset: Dataset, sample: Sample) -> Mask:
    try:
        return predict(dataset.location(sample), sample.read())
    except CorruptFrame as error:
        raise UserError(f"{sample.path}: {error}") from None


def _read_mask(path: Path, sample: Sample) -> Mask:
    data = read_picture(path)
    try:
        Frame.parse(data)  # For the limits on size.
    except CorruptFrame as error:
        raise UserError(f"{path}: {error}") from None
    # Values as stored, since a palette's entry 1 may be any colour, and a grey level of 1 is trash too.
    with suppress(OSError, SyntaxError), Image.open(io.BytesIO(data), formats=["PNG"]) as image:
        values = np.asarray(image)
        colours = values[..., None] if values.ndim == 2 else values[..., : 3 if values.shape[2] > 2 else 1]
        mask = np.asarray(colours.any(2))
        (width, height), (frame_width, frame_height) = size_of(mask), sample.size_wh
        if abs(width * frame_height / (height * frame_width) - 1) > 0.02 and size_of(mask) != PAPER_WH:
            raise UserError(f"{path} is {width}x{height}, another shape than its {frame_width}x{frame_height} frame")
        return mask
    raise UserError(f"{path} is not a whole PNG")
