"""The paper's scores, to its conventions, and a few of our own."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from edge.arrays import Mask, SizeWH
from export.labels.dataset import Dataset, Part
from export.labels.runs import Runs
from export.labels.sample import Sample

PAPER_WH = (2592, 1944)
SIZE_BINS = {
    "loc1": (125_000, 250_000),
    "loc2": (100_000, 200_000),
    "loc3": (100_000, 200_000),
    "loc4": (150_000, 300_000),
    "loc5": (5_000, 20_000),
    "loc6": (150_000, 300_000),
}
"""Inclusive upper edges of "small" and "medium", in pixels at PAPER_WH. Other places take location 2's."""
_OTHERS: tuple[Part, ...] = ("water", "out", "barrier")

Summary = dict[str, float | None]


@dataclass(frozen=True)
class FrameScore:
    name: str
    iou: dict[Part, float]
    instance_px: int
    """The paper's g: the sum over in-system instances, so that overlaps count twice."""
    true_px: int
    predicted_px: int
    region_px: int
    frame_px: int
    rejected: bool = False


class Scorer:
    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        # Sweeps score the same frames again and again.
        self._truth = lru_cache(maxsize=128)(self._read_truth)
        self._region = lru_cache(maxsize=16)(dataset.region)

    def size_wh(self, sample: Sample) -> SizeWH:
        return PAPER_WH if self.dataset.riptseg_layout else sample.size_wh

    def score(self, sample: Sample, prediction: Mask | Runs | None) -> FrameScore:
        """A prediction may be at any scale. None is a rejected frame, which scores as an empty one."""
        size_wh = self.size_wh(sample)
        if prediction is None:
            found = Runs.union([], size_wh)
        else:
            found = (prediction if isinstance(prediction, Runs) else Runs.from_mask(prediction)).resized(size_wh)
        region = self._region(self.dataset.location(sample), size_wh)
        if region:
            found &= region
        truth, instance_px = self._truth(sample)
        frame_px = size_wh[0] * size_wh[1]
        return FrameScore(
            sample.name,
            {part: mask.iou(found) for part, mask in truth.items()},
            instance_px,
            truth["in"].area,
            found.area,
            region.area if region else frame_px,
            frame_px,
            rejected=prediction is None,
        )

    def by_location(
        self, samples: Iterable[Sample], predictions: Iterable[Mask | Runs | None]
    ) -> dict[str, list[FrameScore]]:
        scores: dict[str, list[FrameScore]] = {}
        for sample, prediction in zip(samples, predictions, strict=True):
            scores.setdefault(self.dataset.location(sample), []).append(self.score(sample, prediction))
        return scores

    def summarise(self, location: str, scores: Sequence[FrameScore]) -> Summary:
        """IoUs are in percent. An absent class or an empty bin is None."""
        everything = self.dataset.by_location()[location]
        inside = np.array([score.iou["in"] for score in scores]) * 100
        summary: Summary = {"miou_in": _mean(inside), "miou_in_std": _std(inside)}
        for part in _OTHERS:
            values = [100 * score.iou[part] for score in scores] if self.dataset.has(part, everything) else []
            summary |= {f"miou_{part}": _mean(values), f"miou_{part}_std": _std(values)}

        g = np.array([score.instance_px for score in scores])
        at_paper_size = g * (PAPER_WH[0] * PAPER_WH[1]) / np.array([score.frame_px for score in scores])
        bins = np.searchsorted(SIZE_BINS.get(location, SIZE_BINS["loc2"]), at_paper_size)
        for index, size in enumerate(("small", "medium", "large")):
            summary[f"miou_{size}"] = _mean(inside[bins == index])

        p = np.array([score.predicted_px for score in scores])
        hamming = (g - p)[g > 0] / g[g > 0]
        region = np.array([score.region_px for score in scores])
        missed = np.abs(p - [score.true_px for score in scores])
        low, high = bootstrap(inside)
        return summary | {
            "hamming_pos": _mean(hamming[hamming >= 0]) or 0.0,
            "hamming_neg": _mean(-hamming[hamming < 0]) or 0.0,
            "miou_in_nonempty": _mean(inside[g > 0]),
            "miou_in_low": low,
            "miou_in_high": high,
            "two_class_miou": two_class_miou(scores),
            "area_error": area_error(scores),
            "coverage_error": _mean(100 * missed / region),
            "false_coverage": _mean((100 * p / region)[g == 0]),
            "n_frames": len(scores),
            "n_rejected": sum(score.rejected for score in scores),
        }

    def _read_truth(self, sample: Sample) -> tuple[dict[Part, Runs], int]:
        size_wh = self.size_wh(sample)
        instances = [runs.resized(size_wh) for runs in self.dataset.instances(sample, "in")]
        truth = {part: self.dataset.mask(sample, size_wh, part) for part in _OTHERS}
        return truth | {"in": Runs.union(instances, size_wh)}, sum(runs.area for runs in instances)


def miou_in(scores: dict[str, list[FrameScore]]) -> float:
    """The mean over locations, in percent."""
    return float(np.mean([np.mean([100 * score.iou["in"] for score in own]) for own in scores.values()]))


def two_class_miou(scores: Iterable[FrameScore]) -> float | None:
    """The mean of the IoUs of trash and of all else, in percent, with pixels pooled. Many papers give this."""
    iou, true, predicted, region = np.array([(s.iou["in"], s.true_px, s.predicted_px, s.region_px) for s in scores]).T
    either = ((true + predicted) / (1 + iou)).sum()
    both = (true + predicted).sum() - either
    if either == 0 or both == region.sum():
        return None
    return float(50 * (both / either + (region.sum() - either) / (region.sum() - both)))


def area_error(scores: Iterable[FrameScore]) -> float | None:
    """The sum of each frame's absolute error in area, in percent of all the true area."""
    true, predicted = np.array([(score.true_px, score.predicted_px) for score in scores]).T
    return float(100 * np.abs(true - predicted).sum() / true.sum()) if true.any() else None


def bootstrap(*groups: Sequence[float] | np.ndarray) -> tuple[float | None, float | None]:
    """A seeded 95% interval for the mean of the groups' means, from resampling each group's frames."""
    if min(map(len, groups)) < 2:
        return None, None
    rng = np.random.default_rng(0)
    means = [np.mean([rng.choice(own, (100, len(own))).mean(1) for own in groups], 0) for _ in range(20)]
    low, high = np.percentile(means, [2.5, 97.5])
    return float(low), float(high)


def _mean(values: Sequence[float] | np.ndarray) -> float | None:
    return float(np.mean(values)) if len(values) else None


def _std(values: Sequence[float] | np.ndarray) -> float | None:
    return float(np.std(values, ddof=1)) if len(values) > 1 else None
