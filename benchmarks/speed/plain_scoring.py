"""The paper's scores the plain way, on full-resolution arrays: the peer that our scoring is held against."""

import time
from collections.abc import Sequence

import cv2
import numpy as np
from pycocotools import mask as coco

from benchmarks.scoring import Scorer
from edge.arrays import Mask, SizeWH, area, iou, resize_mask
from edge.errors import UserError
from export.labels.dataset import Dataset, Part
from export.labels.runs import Runs
from export.labels.sample import Sample, Shape

_PARTS: tuple[Part, ...] = ("in", "out", "water", "barrier")
_TIES = 5e-4
"""In scaling, OpenCV rounds the other way where a pixel's centre falls exactly between two."""


def plain_score(
    dataset: Dataset, sample: Sample, prediction: Mask, region: Mask, size_wh: SizeWH
) -> tuple[dict[Part, float], int, int]:
    """Each class's IoU, then the true and the predicted area."""
    found = resize_mask(prediction, size_wh) & region
    truth = {part: np.zeros_like(found) for part in _PARTS}
    true_px = 0
    for shape in sample.shapes:
        if (part := dataset.parts[shape.label]) in truth:
            mask = resize_mask(_decode(shape, sample.size_wh), size_wh)
            truth[part] |= mask
            true_px += area(mask) if part == "in" else 0
    ious = {part: iou(own, found) for part, own in truth.items()}
    return ious, true_px, area(found)


def race_scoring(dataset: Dataset, samples: Sequence[Sample]) -> str:
    """Both score each frame's own trash, shifted, as a full-resolution mask. Regions are made beforehand."""
    scorer = Scorer(dataset)
    our_seconds = 0.0
    plain_seconds = 0.0
    for sample in samples:
        size_wh = scorer.size_wh(sample)
        labelled = dataset.region(dataset.location(sample), size_wh)
        region = labelled.to_mask() if labelled else np.ones(size_wh[::-1], bool)
        prediction = np.roll(dataset.mask(sample, size_wh, "in", "out").to_mask(), (5, 9), (0, 1))
        started = time.perf_counter()
        score = scorer.score(sample, prediction)
        between = time.perf_counter()
        ious, _, _ = plain_score(dataset, sample, prediction, region, size_wh)
        our_seconds += between - started
        plain_seconds += time.perf_counter() - between
        if any(abs(ious[part] - score.iou[part]) > _TIES for part in _PARTS):
            raise UserError(f"the two ways of scoring disagree on {sample.name}")
    each = f"{1000 * our_seconds / len(samples):.1f} ms a frame against {1000 * plain_seconds / len(samples):.1f}"
    ratio = plain_seconds / our_seconds
    return f"Scoring is {ratio:.1f}x as fast as plain pycocotools and NumPy ({each}), with equal figures"


def _decode(shape: Shape, size_wh: SizeWH) -> Mask:
    if isinstance(shape.outline, Runs) or not shape.outline:
        return shape.runs(size_wh).to_mask()
    rle = coco.merge(coco.frPyObjects([polygon.tolist() for polygon in shape.outline], *size_wh[::-1]))
    return np.asarray(cv2.transpose(coco.decode(rle).T)).view(bool)
