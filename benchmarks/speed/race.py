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
from benchmarks.speed.wake_up import FRAMES, WakeUp, race_wake_ups
from benchmarks.tables import cell, hardware, markdown
from edge.arrays import fit
from edge.errors import UserError
from edge.measure.geometry import Geometry
from edge.segment.archive import open_archive
from export.labels.dataset import Dataset
from export.labels.frames import spread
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
    many_ms: float | None
    """A frame's share of the time for many, each thread taking one. None for a path with no such way."""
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
) -> tuple[str, list[Result], list[WakeUp]]:
    """A line that says what was run, and the results. `frames` is for each location."""
    sides = dataset.split(split)
    sites = site_geometries(dataset, sides.train)
    tests = {name: spread(own, frames) for name, own in dataset.by_location(dataset.at(locations, sides.test)).items()}
    with tempfile.TemporaryDirectory() as folder:
        contenders = _contenders(sides.train or sides.test, checkpoint, models, sites, Path(folder))
        contenders += [peer for model in models for peer in original_of(model, dataset, sites)]
        results, wake_ups = _run(contenders, dataset, tests, threads), []
        location, own = next(iter(tests.items()))
        if checkpoint and len(pictures := [sample.read() for sample in own[:FRAMES]]) == FRAMES:
            log.info("timing wake-ups")
            ours = [contender.arguments["model"] for contender in contenders if contender.ours]
            wake_ups = race_wake_ups(checkpoint, ours, sites[location], pictures)
    count = sum(map(len, tests.values()))
    about = f"{count} frames of {dataset.root.name} ({split or 'all'}), {threads} threads on {hardware()}"
    return about, results, wake_ups


def report(about: str, results: Sequence[Result]) -> str:
    ours = [result for result in results if result.ours]
    header = ["Path", "One frame, ms", "Median", "Many, ms each", "mIoU-In", "Area error %", "Start-up s", "Peak MB"]
    rows = [
        [r.name, r.mean_ms, r.median_ms, r.many_ms, r.miou_in, r.area_error, r.start_seconds, cell(r.peak_mb, 0)]
        for r in results
    ]
    ratios = [
        f"{own.name} is {peer.mean_ms / own.mean_ms:.1f}x as fast as {peer.name}{_over_many(own, peer)}"
        for own in ours
        for peer in results
        if not peer.ours and (not peer.rival or own.name.startswith(f"{peer.rival} ("))
    ]
    return "\n".join([f"JPEG bytes to coverage: {about}", "", markdown(header, rows), "", *ratios, ""])


def _over_many(own: Result, peer: Result) -> str:
    if not (own.many_ms and peer.many_ms):
        return ""
    best = min(peer.mean_ms, peer.many_ms) / own.many_ms
    return f" for one frame; over many, {peer.mean_ms / own.many_ms:.1f}x as it comes and {best:.1f}x at its best"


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
        from export.kinds.yolov8.convert import Converter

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
    return [
        *(Contender(m.name, factory, {"model": m, "sites": sites}, ours=True, workers=True) for m in models),
        *peers,
    ]


def _run(contenders: list[Contender], dataset: Dataset, tests: dict[str, list[Sample]], threads: int) -> list[Result]:
    scorer, everything = Scorer(dataset), dataset.by_location()
    # Each location is warmed up on a frame of its own that is not timed, if it has one.
    warm = {name: next((s for s in everything[name] if s not in own), own[-1]) for name, own in tests.items()}
    first = next(iter(warm))
    runners = [Runner(contender, threads, (first, warm[first].read())) for contender in contenders]
    parallel = {
        r: Runner(r.contender, threads, (first, warm[first].read()), many=True) for r in runners if r.contender.workers
    }
    times: dict[Runner, list[float]] = {runner: [] for runner in runners}
    totals = dict.fromkeys(parallel, 0.0)
    scores: dict[Runner, dict[str, list[FrameScore]]] = {runner: {name: [] for name in tests} for runner in runners}
    for location, samples in tqdm(tests.items(), "timing", leave=False, disable=None):
        pictures = [sample.read() for sample in samples]
        for runner in (*runners, *parallel.values()) if location != first else ():
            runner.run(location, [warm[location].read()])
        for start in range(0, len(samples), _TURN_FRAMES):
            for runner in runners:
                replies = [runner.run(location, [picture]) for picture in pictures[start : start + _TURN_FRAMES]]
                times[runner] += [1000 * seconds for seconds, _ in replies]
                single_masks = (mask for _, [mask] in replies)
                scores[runner][location] += map(scorer.score, samples[start:], single_masks, strict=False)
        for runner, twin in parallel.items():
            seconds, masks = twin.run(location, pictures)
            totals[runner] += 1000 * seconds
            alone, together = (
                miou_in({location: own})
                for own in (scores[runner][location], list(map(scorer.score, samples, masks, strict=True)))
            )
            if abs(alone - together) > 1:
                raise UserError(f"{runner.contender.name} gives other masks over many frames than one at a time")
    for twin in parallel.values():
        twin.finish()
    return [
        Result(
            runner.contender.name + (f" ({runner.detail})" if runner.detail else ""),
            runner.contender.ours,
            runner.contender.rival,
            float(np.mean(times[runner])),
            float(np.median(times[runner])),
            totals[runner] / len(times[runner]) if runner in totals else None,
            miou_in(scores[runner]),
            area_error(score for own in scores[runner].values() for score in own),
            runner.start_seconds,
            runner.finish(),
        )
        for runner in runners
    ]
