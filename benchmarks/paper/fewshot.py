"""The few-shot models, and the searches over their prompts and thresholds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import combinations, product
from pathlib import Path
from typing import Any

from benchmarks.paper.cache import digest
from benchmarks.paper.rows import make_row, once
from benchmarks.paper.study import Predictor, Result, Row, Study
from benchmarks.protocols import Paper
from edge.arrays import Array, Mask
from edge.segment.kinds.persam import DEFAULT_MFS, PerSam
from edge.segment.kinds.seggpt import DEFAULT_BMC, SegGpt
from edge.segment.model import Model
from export.kinds import forest
from export.kinds.foundation.persam import PerSamBuilder
from export.kinds.foundation.seggpt import SegGptBuilder
from export.kinds.prompts import Prompt, listed_candidates, training_candidates
from export.labels.runs import Runs
from export.labels.sample import Sample

BMCS = (0.6, 0.8, 0.9, 0.97, 0.99, 0.999)
"""One for each grey level up to 5, then 7: cut-offs that mean the same level give the same mask."""
MFSS = (0.06, 0.08, 0.1, 0.12, 0.14, 0.15, 0.16, 0.18, 0.2, 0.3, 0.4, 0.5, 0.6)
"""Similarities can run far above the default of 0.1, and higher thresholds cost nothing more."""
_DEFAULTS = {"seggpt": DEFAULT_BMC, "persam": DEFAULT_MFS, "persam-f": DEFAULT_MFS}


@dataclass(frozen=True)
class Setting:
    """One choice of a few-shot model's prompts and options."""

    kind: str
    prompts: tuple[Prompt, ...]
    threshold: float | None = None
    patches: int = 1
    match: bool = False


class FewShot:
    """Finds each few-shot model's best setting at each location, and scores it."""

    def __init__(self, study: Study) -> None:
        self._study = study
        plan = study.plan
        runtime = study.cache.runtime
        self._sam = once(lambda: PerSamBuilder(plan.sam, runtime))
        self._seggpt = once(lambda: SegGptBuilder(plan.seggpt, plan.matcher, runtime))
        self._model = lru_cache(maxsize=1)(self._build)
        self.candidates = cache(self._candidates)
        self.best = cache(self._best)

    def row(self, name: str, kind: str, *, tune: bool = False, on_training: bool = False, **changes: Any) -> Row:
        """The best prompt at each location, and with `tune` the best threshold too.

        As in the paper they are chosen on the test frames, unless `on_training`. `changes` then vary the winner.
        """

        def at(location: str) -> Result | None:
            setting = self.best(kind, location, tune, on_training)
            if setting and changes.get("match"):
                setting = replace(setting, prompts=self.candidates(location))
            return self._score(replace(setting, **changes), location, self._study.split(60).test) if setting else None

        return make_row(self._study, name, kind, at)

    def overlap(self) -> list[str]:
        """Prompt frames that are also test frames. The paper's code scores them, and we leave them out."""
        test = set(self._study.split(60).test)
        prompts = (prompt for location in self._study.locations for prompt in self.candidates(location))
        return [self._study.dataset.key(prompt.sample) for prompt in prompts if prompt.sample in test]

    def predictor(self, setting: Setting) -> Predictor:
        """Nothing is built or loaded unless a frame is missing from the cache."""
        study = self._study
        plan = self._study.plan
        kind = setting.kind
        shared = replace(setting, threshold=None)
        source = {"forest": "", "seggpt": plan.seggpt}.get(kind, plan.sam)
        masks = [runs.edges for prompt in setting.prompts for runs in prompt.masks]
        frames = [prompt.sample.digest for prompt in setting.prompts]
        key = digest(
            kind, _identity(source), frames, setting.patches, setting.match and _identity(plan.matcher), *masks
        )
        if kind == "forest":
            labels = [runs.edges for p in setting.prompts for runs in study.dataset.instances(p.sample, *forest.PARTS)]
            return study.cached(digest(key, *labels), lambda sample: self._whole_frame(shared, sample))
        cut: Callable[[Array, float], Mask] = SegGpt.cut if kind == "seggpt" else PerSam.cut

        def grade(sample: Sample) -> Array:
            segmenter = self._model(shared).segmenter
            assert isinstance(segmenter, PerSam | SegGpt)
            return segmenter.grade(sample.pixels(segmenter.grid_wh(sample.size_wh)), min(MFSS))

        def predict(sample: Sample) -> tuple[Runs, float]:
            grades, seconds = study.cache.remember(digest(key, min(MFSS), sample.digest), lambda: grade(sample))
            return Runs.from_mask(cut(grades, setting.threshold or _DEFAULTS[kind])), seconds

        return predict

    def _candidates(self, location: str) -> tuple[Prompt, ...]:
        dataset = self._study.dataset
        train = self._study.split(60).train
        found = listed_candidates(dataset, location) or training_candidates(dataset, dataset.at([location], train))
        return tuple(found[: self._study.plan.candidates])

    def _best(self, kind: str, location: str, tune: bool, on_training: bool) -> Setting | None:
        sides = self._study.split(60)
        candidates = self.candidates(location)
        if on_training:
            own = self._study.dataset.at([location], sides.train)
            fair = tuple(prompt for prompt in candidates if prompt.sample in own)
            candidates = fair or tuple(training_candidates(self._study.dataset, own, len(candidates)))
        sizes = range(1, len(candidates) + 1) if kind == "forest" else [1]
        groups = [group for size in sizes for group in combinations(candidates, size)]
        thresholds = [_DEFAULTS.get(kind), *((BMCS if kind == "seggpt" else MFSS) if tune else ())]
        scored = {}
        for group, threshold in product(groups, thresholds):
            setting = Setting(kind, group, threshold)
            if result := self._score(setting, location, sides.train if on_training else sides.test):
                scored[setting] = result.miou_in
        return max(scored, key=scored.__getitem__, default=None)

    def _score(self, setting: Setting, location: str, among: Sequence[Sample]) -> Result | None:
        study = self._study
        candidates = self.candidates(location)
        shown = {prompt.sample for prompt in setting.prompts}
        if study.plan.few_shot_frames or study.plan.frames:  # A small sample must be the same for every prompt.
            shown |= {prompt.sample for prompt in candidates}
        samples = study.frames([sample for sample in among if sample not in shown], location, few_shot=True)
        numbers = [str(candidates.index(p)) if p in candidates else p.sample.name for p in setting.prompts]
        threshold = f", {'BMC' if setting.kind == 'seggpt' else 'MFS'} {setting.threshold}" if setting.threshold else ""
        return study.evaluate(self.predictor(setting), samples, f"prompt {'+'.join(numbers)}{threshold}")

    def _whole_frame(self, setting: Setting, sample: Sample) -> Mask:
        paper = Paper(self._model(setting), self._study.sites, riptseg_layout=False)
        return paper(self._study.dataset.location(sample), sample.read())

    def _build(self, setting: Setting) -> Model:
        samples = [prompt.sample for prompt in setting.prompts]
        job = self._study.job(samples)
        if setting.kind == "forest":
            trees = forest.fit_forest(job.dataset, samples, forest.SIZE, job.seed)
            return forest.draft_forest(job, samples, trees, forest.SIZE).start()
        if setting.kind == "seggpt":
            return self._seggpt().draft(job, setting.prompts, DEFAULT_BMC, setting.patches, match=setting.match).start()
        return self._sam().draft(job, setting.kind, setting.prompts, DEFAULT_MFS).start()


def _identity(source: str) -> object:
    """A hub name, or the state of a local folder of weights."""
    files = sorted(Path(source).iterdir()) if source and Path(source).is_dir() else []
    return source, [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
