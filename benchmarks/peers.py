"""`bench accuracy --peers`: other segmenters, taught on the frames that a model learned from."""

import logging
import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks.accuracy import learned_from, mean_over_locations, score_masks, score_model
from benchmarks.scoring import Summary
from benchmarks.sites import site_geometries
from benchmarks.tables import cell, hardware, markdown
from benchmarks.unet import Unet
from edge.arrays import Mask, size_of
from edge.errors import UserError
from edge.measure.coverage import measure
from edge.measure.layout import lay_out
from edge.segment.archive import open_archive
from edge.segment.result import Segmentation
from export.appearance import record_labelled
from export.kinds.defaults import PAPER_EPOCHS
from export.kinds.job import Job
from export.kinds.yolov8 import finetune
from export.labels.dataset import Dataset
from export.labels.sample import Sample

log = logging.getLogger(__name__)

_COLUMNS = {
    "miou_in_nonempty": ("IoU with trash", 1),
    "two_class_miou": ("Two-class mIoU", 1),
    "coverage_error": ("Coverage error", 2),
    "false_coverage": ("False coverage", 2),
}


def score_peers(
    dataset: Dataset, split: str | None, model: Path, protocol: str, minutes: float, weights: str
) -> dict[str, dict[str, Summary]]:
    """Each peer's summaries. It trains for `minutes`, and sees frames at the model's scale."""
    manifest = open_archive(model).manifest
    learned = learned_from(dataset, manifest.trained_on) if manifest else None
    if not manifest or not learned:
        raise UserError(f"{model} did not learn from these labels, so its peers cannot learn from the same frames")
    with tempfile.TemporaryDirectory() as folder:
        job = Job(dataset, learned, Path(folder), split)
        yolo = Path(folder, "yolov8.model")
        checkpoint = finetune.finetune(job, weights, PAPER_EPOCHS, manifest.size, minutes)
        draft = finetune.convert(replace(job, quick=True), checkpoint, weights)
        record_labelled(draft, dataset, learned)
        draft.write(yolo)
        return {
            f"YOLOv8-seg from {Path(weights).name}": score_model(dataset, split, yolo, protocol),
            "U-Net on ResNet-18": _score_unet(job, manifest.size, minutes),
        }


def report(models: dict[str, dict[str, Summary]], minutes: float) -> str:
    rows = [
        [name, *(cell(mean_over_locations(own, key), digits) for key, (_, digits) in _COLUMNS.items())]
        for name, own in models.items()
    ]
    table = markdown(["Model", *(title for title, _ in _COLUMNS.values())], rows)
    return f"{table}\n\nEach peer trained for {minutes:g} minutes on {hardware()}."


def _score_unet(job: Job, size: int, minutes: float) -> dict[str, Summary]:
    dataset = job.dataset
    unet = Unet(size)
    log.info("training the U-Net for %g minutes", minutes)
    log.info("it took %d steps", unet.train(job, 60 * minutes))
    sites = site_geometries(dataset, job.samples)

    def in_system(sample: Sample) -> Mask:
        trash = unet.trash(sample)
        layout = lay_out(sites[dataset.location(sample)], size_of(trash))
        return measure(Segmentation(trash), layout, sample.size_wh).in_system

    learned = set(job.samples)
    tests = [sample for sample in dataset.split(job.split).test if sample not in learned]
    return score_masks(dataset, tests, map(in_system, tests))
