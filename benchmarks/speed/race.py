"""`bench speed`: every contender on the same frames, taking turns."""

import logging
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from benchmarks.protocols import Deployed
from benchmarks.scoring import FrameScore, Scorer, area_error, miou_in
from benchmarks.sites import site_geometries
from benchmarks.speed.originals import original_of
from benchmarks.speed.runner import Contender, Runner
from benchmarks.tables import cell, hardware, markdown
from edge.arrays import fit
from edge.errors import UserError
from edge.measure.geometry import Geometry
from edge.segment.archive import open_archive
from export.frames import spread
from export.labels.dataset import Dataset
from export.labels.sample import Sample

log = logging.getLogger(__name__)

_CALIBRATION_FRAMES = 24
_TURN_FRAMES = 5
"""Contenders take turns of this many frames, so that a machine whose speed drifts treats them alike."""


@dataclass(frozen=True)
class Result:
    name: str
    ours: bool
    rival: str | None
    mean_ms: float
    median_ms: float
    miou_in: float
    area_error: float | None
    start_seconds: float
    peak_mb: float | None


def race(
    dataset: Dataset,
    split: str | None,
    locations: Sequence[str],
    checkpoint: Path | None,
    models: Sequence[Path],
    frames: int,
    threads: int,
) -> tuple[str, list[Result]]:
    """A line that says what was run, and the results. `frames` is for each location."""
    sides = dataset.split(split)
    sites = site_geometries(dataset, sides.train)
    tests = {name: spread(own, frames) for name, own in dataset.by_location(dataset.at(locations, sides.test)).items()}
    with tempfile.TemporaryDirectory() as folder:
        contenders = _contenders(sides.train or sides.test, checkpoint, models, sites, Path(folder))
        contenders += [peer for model in models for peer in original_of(model, dataset, sites)]
        results = _run(contenders, dataset, tests, threads)
    count = sum(map(len, tests.values()))
    about = f"{count} frames of {dataset.root.name} ({split or 'all'}), {threads} threads on {hardware()}"
    return about, results


def report(about: str, results: Sequence[Result]) -> str:
    ours = [result for result in results if result.ours]
    header = ["Path", "Mean ms", "Median ms", "mIoU-In", "Area error %", "Start-up s", "Peak MB"]
    rows = [
        [r.name, r.mean_ms, r.median_ms, r.miou_in, r.area_error, r.start_seconds, cell(r.peak_mb, 0)] for r in results
    ]
    ratios = [
        f"{own.name} is {peer.mean_ms / own.mean_ms:.1f}x as fast as {peer.name}"
        for own in ours
        for peer in results
        if not peer.ours and (not peer.rival or own.name.startswith(f"{peer.rival} ("))
    ]
    return "\n".join([f"JPEG bytes to coverage, one frame at a time: {about}", "", markdown(header, rows), "", *ratios])


def _contenders(
    train: Sequence[Sample],
    checkpoint: Path | None,
    models: Sequence[Path],
    sites: Mapping[str, Geometry],
    folder: Path,
) -> list[Contender]:
    peers: list[Contender] = []
    models = list(models)
    if checkpoint:
        from benchmarks.speed.ultralytics_peer import ultralytics_contenders
        from export.yolov8.convert import Converter

        given = [open_archive(model).manifest for model in models]
        twin = next((manifest for manifest in given if manifest and manifest.kind == "yolov8"), None)
        converter = Converter(checkpoint, twin.trash_class, twin.size) if twin else Converter(checkpoint)
        bounds = (converter.manifest.size,) * 2
        images = [sample.pixels(fit(sample.size_wh, bounds)) for sample in spread(train, _CALIBRATION_FRAMES)]
        if not models:
            models.append(folder / "yolov8.model")
            converter.convert(images).write(models[0])
        log.info("exporting the peers")
        peers += ultralytics_contenders(checkpoint, converter.manifest, images, sites, folder)
    if not models:
        raise UserError("name what to time, with --checkpoint or --model")
    factory = f"{Deployed.__module__}:{Deployed.__name__}"
    return [*(Contender(m.name, factory, {"model": m, "sites": sites}, ours=True) for m in models), *peers]


def _run(contenders: list[Contender], dataset: Dataset, tests: dict[str, list[Sample]], threads: int) -> list[Result]:
    scorer, everything = Scorer(dataset), dataset.by_location()
    # Each location is warmed up on a frame of its own that is not timed, if it has one.
    warm = {name: next((s for s in everything[name] if s not in own), own[-1]) for name, own in tests.items()}
    first = next(iter(warm))
    runners = [Runner(contender, threads, (first, warm[first].read())) for contender in contenders]
    times: dict[Runner, list[float]] = {runner: [] for runner in runners}
    scores: dict[Runner, dict[str, list[FrameScore]]] = {runner: {name: [] for name in tests} for runner in runners}
    turns = [(name, own[i : i + _TURN_FRAMES]) for name, own in tests.items() for i in range(0, len(own), _TURN_FRAMES)]
    for location, samples in tqdm(turns, "timing", leave=False, disable=None):
        pictures = [sample.read() for sample in samples]
        for runner in runners:
            if location != first and not scores[runner][location]:
                runner.run(location, warm[location].read())
            replies = [runner.run(location, picture) for picture in pictures]
            times[runner] += [1000 * seconds for seconds, _ in replies]
            scores[runner][location] += map(scorer.score, samples, (mask for _, mask in replies))
    return [
        Result(
            runner.contender.name + (f" ({runner.detail})" if runner.detail else ""),
            runner.contender.ours,
            runner.contender.rival,
            float(np.mean(times[runner])),
            float(np.median(times[runner])),
            miou_in(scores[runner]),
            area_error(score for own in scores[runner].values() for score in own),
            runner.start_seconds,
            runner.finish(),
        )
        for runner in runners
    ]
