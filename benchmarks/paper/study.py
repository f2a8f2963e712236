"""What the experiments share: the data, its splits, the cache, and the form of a result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from benchmarks.paper.cache import Cache, digest
from benchmarks.paper.plan import Plan
from benchmarks.scoring import FrameScore, Scorer, Summary
from benchmarks.sites import site_geometries
from edge.arrays import Array, Mask
from edge.errors import UserError
from edge.measure.geometry import Geometry
from export.kinds.job import Job
from export.labels.dataset import Dataset, Split
from export.labels.frames import spread
from export.labels.runs import Runs
from export.labels.sample import Sample

Predictor = Callable[[Sample], tuple[Runs | None, float]]
"""A frame's mask, or None if it was rejected, and the seconds that it took."""


@dataclass(frozen=True)
class Result:
    """One setting of one model, at one location."""

    scores: list[FrameScore]
    seconds: float
    predict: Predictor
    choice: str = ""

    @property
    def miou_in(self) -> float:
        return 100 * float(np.mean([score.iou["in"] for score in self.scores]))


@dataclass(frozen=True)
class Row:
    """One model's results by location, or the reason that it could not run."""

    name: str
    results: dict[str, Result] = field(default_factory=dict)
    not_run: str | None = None


class Study:
    """One run of the paper: its frames, its cache, and how a model is scored on them."""

    def __init__(self, dataset: Dataset, plan: Plan, folder: Path) -> None:
        self.dataset = dataset
        self.plan = plan
        self.folder = folder
        self.scorer = Scorer(dataset)
        self.cache = Cache(folder / "cache")
        self.locations = list(dataset.by_location(dataset.at(plan.locations, dataset.samples)))

    def split(self, percent: int) -> Split:
        """The data set's own split or, if it has none, the first part of each location's frames."""
        listed = self.dataset.splits.get(f"split_{percent}_{100 - percent}")
        if listed:
            return listed
        if "split_60_40" in self.dataset.splits:
            raise UserError(f"the data set has no split_{percent}_{100 - percent}")
        groups = self.dataset.by_location().values()
        train = [sample for own in groups for sample in own[: max(1, len(own) * percent // 100)]]
        return Split(train, [sample for own in groups for sample in own[max(1, len(own) * percent // 100) :]])

    def frames(self, samples: Sequence[Sample], location: str, *, few_shot: bool = False) -> list[Sample]:
        own = self.dataset.by_location(samples).get(location, [])
        return spread(own, (few_shot and self.plan.few_shot_frames) or self.plan.frames or len(own))

    def job(self, samples: Sequence[Sample]) -> Job:
        return Job(self.dataset, samples, self.folder / "work")

    @cached_property
    def sites(self) -> dict[str, Geometry]:
        return site_geometries(self.dataset, self.split(60).train)

    def cached(self, key: object, predict: Callable[[Sample], Mask | None]) -> Predictor:
        def flat(sample: Sample) -> Array:
            mask = predict(sample)
            return np.zeros(0, int) if mask is None else np.r_[mask.shape[::-1], Runs.from_mask(mask).edges]

        def predictor(sample: Sample) -> tuple[Runs | None, float]:
            values, seconds = self.cache.remember(
                digest(key, self.dataset.location(sample), sample.digest), lambda: flat(sample)
            )
            return Runs((int(values[0]), int(values[1])), values[2:]) if len(values) else None, seconds

        return predictor

    def evaluate(self, predict: Predictor, samples: Sequence[Sample], choice: str = "") -> Result | None:
        scores = []
        seconds = []
        for sample in samples:
            mask, took = predict(sample)
            scores.append(self.scorer.score(sample, mask))
            seconds.append(took)
        # The median, since a first frame also pays for loading or fitting the model.
        return Result(scores, float(np.median(seconds)), predict, choice) if scores else None

    def summary(self, row: Row, location: str) -> Summary:
        result = row.results.get(location)
        return self.scorer.summarise(location, result.scores) if result else {}
