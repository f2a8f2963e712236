"""Telling the user how good a new model is, on frames that it did not learn from."""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from tqdm import tqdm

from edge.arrays import Mask, Rect, Rgb, SizeWH, area, iou
from edge.capture.decode import encode_jpeg
from edge.measure.overlay import IN_SYSTEM, tint
from edge.segment.model import Model
from export.labels.dataset import TRASH, Dataset
from export.labels.sample import Sample

LEAST_FRAMES = 3
_LEAST_TO_HOLD_BACK = 12
"""Frames with trash. With fewer, none can be spared."""
_HELD_SHARE = 0.2
_MOST_HELD_BACK = 48
_FRAMES_FOR_A_RUN = 60
_MOST_RUNS = 6
_FRAMES_FOR_A_GAP = 20
"""A location with this many frames loses one on each side of a run, and one more for each further hundred."""
_SPARSE_COVERAGE = 0.2
"""Labels that never pass this coverage show no barrier near the 0.6 at which the manual's example is full."""
_WORST = 4
_INVENTED, _MISSED = (255, 0, 0), (0, 80, 255)


@dataclass(frozen=True)
class HeldBack:
    """Training frames that are kept from a model until it has been scored."""

    scored: list[Sample] = field(default_factory=list)
    neighbours: list[Sample] = field(default_factory=list)
    """The frames beside those. In a video they show nearly the same, so they would flatter the score."""

    @property
    def frames(self) -> set[Sample]:
        return {*self.scored, *self.neighbours}


def hold_back(dataset: Dataset, samples: Sequence[Sample]) -> HeldBack:
    """Unbroken runs of each location's frames, in the order of their names. Empty if too few have trash."""

    def with_trash(frames: Sequence[Sample]) -> int:
        return sum(any(dataset.has(part, [frame]) for part in TRASH) for frame in frames)

    if with_trash(samples) < _LEAST_TO_HOLD_BACK:
        return HeldBack()
    share = min(_HELD_SHARE, _MOST_HELD_BACK / len(samples))
    held = HeldBack()
    for frames in dataset.by_location(samples).values():
        runs = int(np.clip(len(frames) // _FRAMES_FOR_A_RUN, 1, _MOST_RUNS))
        gap = 1 + len(frames) // 100 if len(frames) >= _FRAMES_FOR_A_GAP else 0
        for part in np.array_split(np.arange(len(frames)), runs):
            length = math.ceil(share * len(part)) if len(part) >= LEAST_FRAMES else 0
            start = part[0] + (len(part) - length) // 2
            end = start + length
            held.scored.extend(frames[start:end])
            held.neighbours.extend(frames[start - gap : start] + frames[end : end + gap])
    return held if with_trash(held.scored) >= LEAST_FRAMES else HeldBack()


def describe_coverage(dataset: Dataset, samples: Sequence[Sample]) -> str:
    """What range of coverage the labels span."""
    shares = []
    for sample in samples:
        region = dataset.region(dataset.location(sample), sample.size_wh)
        region_px = region.area if region else sample.size_wh[0] * sample.size_wh[1]
        shares.append(dataset.mask(sample, sample.size_wh, *TRASH).area / region_px)
    whole = "labelled river" if dataset.has("water", samples) else "picture"
    span = f"In the labels, trash covers from {min(shares):.1%} to {max(shares):.1%} of the {whole}."
    if max(shares) >= _SPARSE_COVERAGE:
        return span
    return f"{span} No frame shows a large mat. When one comes, label it and train again."


def assess(model: Model, dataset: Dataset, samples: Sequence[Sample], overlays: Path) -> str:
    for stale in overlays.glob("worst-*.jpg"):
        stale.unlink()
    scores, coverage_errors, false_coverage = [], [], []
    worst: list[tuple[float, int, bytes]] = []
    for index, sample in enumerate(tqdm(samples, "assessing", unit="frame", leave=False, disable=None)):
        image, region, truth, found = _compare(model, dataset, sample)
        if truth.any():
            scores.append(iou(truth, found))
            coverage_errors.append(100 * (area(found) - area(truth)) / area(region))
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
        f"mean IoU {np.mean(scores):.1%}, worst {min(scores):.1%}.",
        f"Their coverage error is {np.abs(coverage_errors).mean():.1f} points on average, "
        f"from {min(coverage_errors):+.1f} to {max(coverage_errors):+.1f}.",
    ]
    if false_coverage:
        lines.append(f"On {len(false_coverage)} without trash: false coverage {np.mean(false_coverage):.2%}.")
    return "\n".join([*lines, f"The worst are in {overlays} (yellow: right; red: invented; blue: missed)."])


def labelled(dataset: Dataset, sample: Sample, size_wh: SizeWH) -> tuple[Mask, Mask]:
    """A frame's labelled region, and the trash in it, on either side of a boom."""
    region = dataset.region(dataset.location(sample), size_wh)
    trash = dataset.mask(sample, size_wh, *TRASH).to_mask()
    return region.to_mask() if region else np.ones_like(trash), trash


def _compare(model: Model, dataset: Dataset, sample: Sample) -> tuple[Rgb, Mask, Mask, Mask]:
    """The picture, its labelled region, and the true and the found trash in that."""
    size_wh = model.segmenter.grid_wh(sample.size_wh)
    image = sample.pixels(size_wh)
    region, truth = labelled(dataset, sample, size_wh)
    return image, region, truth, model.segment(image, Rect.around(region)).trash & region
