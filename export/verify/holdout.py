"""Telling the user how good a new model is, on frames that it did not learn from."""

import heapq
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from edge.arrays import Mask, Rect, Rgb, area, iou
from edge.capture.decode import encode_jpeg
from edge.measure.overlay import IN_SYSTEM, tint
from edge.segment.model import Model
from export.labels.dataset import TRASH, Dataset
from export.labels.sample import Sample

LEAST_FRAMES = 3
_WORST = 4
_INVENTED, _MISSED = (255, 0, 0), (0, 80, 255)


def assess(model: Model, dataset: Dataset, samples: Sequence[Sample], overlays: Path) -> str:
    for stale in overlays.glob("worst-*.jpg"):
        stale.unlink()
    scores, false_coverage = [], []
    worst: list[tuple[float, int, bytes]] = []
    for index, sample in enumerate(tqdm(samples, "assessing", unit="frame", leave=False, disable=None)):
        image, region, truth, found = _compare(model, dataset, sample)
        if truth.any():
            scores.append(iou(truth, found))
        else:
            false_coverage.append(area(found) / area(region))
        badness = 1 - scores[-1] if truth.any() else false_coverage[-1]
        if len(worst) < _WORST or badness > worst[-1][0]:
            picture = tint(image, [(found, _INVENTED), (truth, _MISSED), (found & truth, IN_SYSTEM)])
            worst = heapq.nlargest(_WORST, [*worst, (badness, index, encode_jpeg(picture))])
    if len(scores) < LEAST_FRAMES:
        return (
            f"There are too few frames to tell how good it is: that takes {LEAST_FRAMES} with trash that it did "
            "not learn from.\nLook at `interceptor analyze --overlays`, or label more frames and train again."
        )
    overlays.mkdir(exist_ok=True)
    for rank, (_, index, jpeg) in enumerate(worst, 1):
        (overlays / f"worst-{rank}-{samples[index].path.stem}.jpg").write_bytes(jpeg)
    lines = [
        f"On {len(scores)} frames with trash that it did not learn from: "
        f"mean IoU {np.mean(scores):.1%}, worst {min(scores):.1%}."
    ]
    if false_coverage:
        lines.append(f"On {len(false_coverage)} without trash: false coverage {np.mean(false_coverage):.2%}.")
    return "\n".join([*lines, f"The worst are in {overlays} (yellow: right; red: invented; blue: missed)."])


def _compare(model: Model, dataset: Dataset, sample: Sample) -> tuple[Rgb, Mask, Mask, Mask]:
    """The picture, its labelled region, and the true and the found trash in that, on either side of a boom."""
    size_wh = model.segmenter.grid_wh(sample.size_wh)
    image, labelled = sample.pixels(size_wh), dataset.region(dataset.location(sample), size_wh)
    region = labelled.to_mask() if labelled else np.ones(size_wh[::-1], bool)
    found = model.segment(image, Rect.around(region)).trash & region
    return image, region, dataset.mask(sample, size_wh, *TRASH).to_mask(), found
