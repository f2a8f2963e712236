"""The `yolov8` kind: the paper's finetuning recipe, which can be stopped and taken up again."""

import hashlib
import logging
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import yaml
from ultralytics import YOLO
from ultralytics.data.converter import merge_multi_segment
from ultralytics.utils import downloads

from edge.arrays import at_most
from edge.capture.decode import encode_jpeg
from export.kinds.defaults import PAPER_EPOCHS, PAPER_SIZE, PAPER_WEIGHTS
from export.kinds.extras import WeightsUnavailable
from export.kinds.job import Job
from export.kinds.progress import progress
from export.kinds.yolov8.checkpoint import hushed, load_checkpoint
from export.kinds.yolov8.convert import Converter
from export.labels.dataset import Part
from export.labels.runs import Runs
from export.labels.sample import Sample, Shape
from export.package import Draft

log = logging.getLogger(__name__)

RECIPE = {
    "batch": 4,
    "optimizer": "AdamW",
    "lr0": 0.001429,
    "momentum": 0.9,
    "weight_decay": 5e-4,
    "warmup_bias_lr": 0.0,
}
_CLASSES: dict[Part, str] = {"in": "floating_trash", "out": "floating_trash", "water": "water", "barrier": "barrier"}
_EXPORT_FRAMES = 24


def train(job: Job, *, weights: str = PAPER_WEIGHTS, epochs: int = PAPER_EPOCHS, size: int = PAPER_SIZE) -> Draft:
    return convert(job, finetune(job, weights, epochs, size), weights)


def convert(job: Job, checkpoint: Path, weights: str) -> Draft:
    converter = Converter(checkpoint)
    draft = converter.convert(job.images(converter.manifest.size, _EXPORT_FRAMES), quick=job.quick)
    draft.update(trained_on=job.record(Path(weights).name, job.samples))
    return draft


def finetune(job: Job, weights: str, epochs: int, size: int, minutes: float | None = None) -> Path:
    """Returns the last epoch's checkpoint. No frame has a say in which epoch is kept.

    With `minutes`, Ultralytics fits the number of epochs and the schedule to that time.
    """
    names = list(dict.fromkeys(name for part, name in _CLASSES.items() if job.dataset.has(part, job.samples)))
    labels = [(sample.digest, "".join(_label_lines(job, sample, names))) for sample in job.samples]
    start = hashlib.sha256(Path(weights).read_bytes()).hexdigest() if Path(weights).is_file() else weights
    # A run is taken up again only if it is the very same run.
    key = hashlib.sha256(repr((labels, names, start, epochs, size, job.seed, minutes)).encode()).hexdigest()[:12]
    folder = job.work.absolute() / key
    last, done = folder / "run/weights/last.pt", folder / "finished.pt"
    if done.exists():
        return done
    resumable = folder / "resume.pt"
    options: dict[str, Any]
    if resumable.exists():
        log.info("resuming from %s", resumable)
        yolo, options = YOLO(resumable), {"resume": True}
    else:
        yolo = _start(weights)
        options = {"data": _write_data(job, folder, names, [text for _, text in labels], size), **RECIPE}
        options |= {"epochs": epochs, "imgsz": size, "seed": job.seed, "project": str(folder), "name": "run"}
        options |= {"exist_ok": True, "val": False, "plots": False, "patience": 0, "time": minutes and minutes / 60}
    with progress("finetuning", epochs) as report, hushed():

        def saved(trainer: Any) -> None:
            # Copied aside, since a kill while Ultralytics writes its checkpoint would leave half of one.
            Path(shutil.copyfile(last, folder / "scratch.pt")).replace(done if trainer.stop else resumable)
            report(epochs * (trainer.epoch + 1) // trainer.epochs)

        yolo.add_callback("on_model_save", saved)
        yolo.train(**options)
    return done


def _start(weights: str) -> Any:
    if weights.endswith(".yaml"):
        try:
            return YOLO(weights, task="segment")
        except (OSError, KeyError) as error:
            raise WeightsUnavailable(f"cannot build a model from {weights}: {error}") from None
    path = Path(weights)
    if not path.exists() and weights in downloads.GITHUB_ASSETS_NAMES:
        try:
            with hushed():
                path = Path(downloads.attempt_download_asset(Path.home() / ".cache/interceptor" / weights))
        except OSError:
            raise WeightsUnavailable(f"cannot download {weights}; fetch it and give its path as --weights") from None
    return load_checkpoint(path)


def _write_data(job: Job, folder: Path, names: list[str], labels: list[str], size: int) -> str:
    """Pictures pass through our decoder, so that they are turned as live frames are."""
    for part in ("images", "labels"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for number, (sample, text) in enumerate(zip(job.samples, labels, strict=True)):
        (folder / f"images/{number}.jpg").write_bytes(encode_jpeg(sample.pixels(at_most(sample.size_wh, size)), 98))
        (folder / f"labels/{number}.txt").write_text(text)
    # Ultralytics insists on validating once, at the end. One training frame keeps that short.
    (folder / "one.txt").write_text("./images/0.jpg\n")
    data = {"path": str(folder), "train": "images", "val": "one.txt", "names": names}
    (folder / "data.yaml").write_text(yaml.safe_dump(data))
    return str(folder / "data.yaml")


def _label_lines(job: Job, sample: Sample, names: list[str]) -> Iterator[str]:
    for shape in sample.shapes:
        name = _CLASSES.get(job.dataset.parts[shape.label])
        if name and (rings := _rings(shape)):
            outline = np.concatenate(merge_multi_segment(rings)) if len(rings) > 1 else np.reshape(rings[0], (-1, 2))
            values = (outline / sample.size_wh).clip(0, 1).ravel()
            yield f"{names.index(name)} {' '.join(f'{value:.6f}' for value in values)}\n"


def _rings(shape: Shape) -> list[list[float]]:
    if not isinstance(shape.outline, Runs):
        return [polygon.tolist() for polygon in shape.outline]
    contours, _ = cv2.findContours(shape.outline.to_mask().view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return [(contour.ravel() + 0.5).tolist() for contour in contours if len(contour) > 2]
