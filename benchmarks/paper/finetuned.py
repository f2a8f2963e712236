"""The trained models: ours at each size of training set, and the authors' checkpoints."""

import hashlib
import logging
import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from benchmarks.accuracy import learned_from
from benchmarks.paper.cache import digest
from benchmarks.paper.rows import make_row, once
from benchmarks.paper.study import Result, Row, Study
from benchmarks.protocols import Deployed, Paper, cut_by_site
from edge.arrays import Mask
from edge.errors import UserError
from edge.measure.geometry import BarrierRule
from edge.segment.archive import open_archive
from edge.segment.manifest import Manifest
from edge.segment.model import load_model
from export.kinds.dense import train as dense
from export.kinds.extras import WeightsUnavailable
from export.kinds.yolov8 import finetune
from export.kinds.yolov8.convert import Converter
from export.labels.dataset import TRASH
from export.labels.sample import Sample
from export.package import Draft

log = logging.getLogger(__name__)

NAMES = {"yolov8": "YOLOv8", "dense": "Dense"}
_CHECK_FRAMES = 4

Protocol = Callable[[Path], Callable[[str, bytes], Mask | None]]


class Finetuned:
    """Trains or converts each model once, keeps it in the results folder, and scores it."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._folder = study.folder / "models"
        self._folder.mkdir(exist_ok=True)
        self._trained = cache(lambda kind, samples: once(partial(self._train, kind, samples)))

    def model(self, kind: str, train: Sequence[Sample] | None = None) -> Path:
        """Trained on the 60% split, unless `train` says otherwise. Raises WeightsUnavailable."""
        samples = self._study.split(60).train if train is None else train
        return self._trained(kind, tuple(self._study.dataset.at(self._study.plan.locations, samples)))()

    def row(
        self, kind: str, train: Sequence[Sample] | None = None, test_percent: int = 60, name: str | None = None
    ) -> Row:
        """Under the paper's protocol. `dense` has no instances, so it takes the side rule."""
        protocol = self._paper if kind == "yolov8" else partial(self._whole_frame, rule="side")
        return self._row(name or NAMES[kind], kind, lambda: self.model(kind, train), ("paper", protocol), test_percent)

    def rule_row(self, kind: str, rule: BarrierRule) -> Row:
        protocol = self._paper if (kind, rule) == ("yolov8", "centroid") else partial(self._whole_frame, rule=rule)
        usual = rule == ("centroid" if kind == "yolov8" else "side")
        return self._row(
            f"{NAMES[kind]}, {rule}", kind, lambda: self.model(kind), ("paper" if usual else rule, protocol)
        )

    def variant_row(self, kind: str, variant: str) -> Row:
        def model() -> Path:
            found = {str(name): own for name, own in manifest_of(self.model(kind)).variants.items()}.get(variant)
            if not (found and found.enabled):
                raise WeightsUnavailable("export did not enable this variant")
            return self.model(kind)

        deployed = partial(Deployed, sites=self._study.sites, variant=variant)
        return self._row(f"{NAMES[kind]}, {variant}", kind, model, (variant, deployed))

    def checkpoint_rows(self) -> list[Row]:
        """One whose training frames are unknown is flagged, and scored on the 20% test split as well."""
        folder = self._study.dataset.root / "pretrained_yolo_models"
        rows = []
        for checkpoint in sorted(folder.rglob("*.pt")) if "yolov8" in self._study.plan.kinds else ():
            name = f"Authors' {checkpoint.relative_to(folder)}"
            try:
                path = self._convert(checkpoint)
            except UserError as error:
                rows.append(Row(name, not_run=str(error)))
                continue
            split = manifest_of(path).trained_on.split
            known = split in self._study.dataset.splits
            titles = {60: f"trained on {split}" if known else "TRAINING FRAMES UNKNOWN, may include these"}
            titles |= {} if known else {80: "training frames unknown, 20% test split"}
            for percent, title in titles.items():
                rows.append(
                    self._row(f"{name} ({title})", "yolov8", partial(Path, path), ("paper", self._paper), percent)
                )
        return rows

    def _row(
        self, name: str, kind: str, model: Callable[[], Path], protocol: tuple[str, Protocol], test_percent: int = 60
    ) -> Row:
        study = self._study
        protocol_name, build = protocol
        predict = once(lambda: build(model()))

        @cache
        def identify() -> tuple[str, set[Sample]]:
            """The model's digest, and the frames that it learned from."""
            archive = open_archive(model())
            assert archive.manifest
            return archive.digest, set(learned_from(study.dataset, archive.manifest.trained_on) or ())

        def at(location: str) -> Result | None:
            model_digest, learned = identify()
            samples = study.frames([s for s in study.split(test_percent).test if s not in learned], location)
            key = (model_digest, protocol_name, study.sites[location].digest)
            return study.evaluate(study.cached(key, lambda sample: predict()(location, sample.read())), samples)

        return make_row(study, name, kind, at)

    def _paper(self, path: Path) -> Paper:
        return Paper(
            load_model(path, variant="fp32"), self._study.sites, riptseg_layout=self._study.dataset.riptseg_layout
        )

    def _whole_frame(self, path: Path, rule: BarrierRule) -> Callable[[str, bytes], Mask]:
        sites = {name: replace(site, rule=rule) for name, site in self._study.sites.items()}
        return partial(cut_by_site, replace(load_model(path, variant="fp32"), margin=None), sites)

    def _train(self, kind: str, samples: tuple[Sample, ...]) -> Path:
        study = self._study
        plan = self._study.plan
        if not any(study.dataset.has(part, samples) for part in TRASH):
            raise WeightsUnavailable("there are no frames with trash left to train on")
        labels = [runs.edges for sample in samples for runs in study.dataset.instances(sample, *TRASH)]
        recipe = (plan.weights, plan.epochs, plan.size) if kind == "yolov8" else plan.steps
        key = digest(study.cache.folder.name, recipe, [sample.digest for sample in samples], *labels)
        path = self._folder / f"{kind}-{len(samples)}-frames-{key[:8]}.model"
        job = study.job(samples)
        if not path.exists():
            log.info("training %s on %d frames", kind, len(samples))
            # Only the main model is deployed, so only it needs the faster variants.
            main = list(samples) == study.dataset.at(plan.locations, study.split(60).train)
            job = replace(job, quick=not main)
            draft: Draft
            if kind == "yolov8":
                draft = finetune.train(job, weights=plan.weights, epochs=plan.epochs, size=plan.size)
            else:
                draft = dense.train(job, steps=plan.steps)
            draft.write(path)
            shutil.rmtree(job.work, ignore_errors=True)
        return path

    def _convert(self, checkpoint: Path) -> Path:
        path = self._folder / f"authors-{hashlib.sha256(checkpoint.read_bytes()).hexdigest()[:12]}.model"
        if not path.exists():
            converter = Converter(checkpoint)
            images = self._study.job(self._study.split(60).train).images(converter.manifest.size, _CHECK_FRAMES)
            converter.convert(images, quick=True).write(path)
        return path


def manifest_of(path: Path) -> Manifest:
    manifest = open_archive(path).manifest
    assert manifest
    return manifest
