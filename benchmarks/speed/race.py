"""`bench speed`: every contender on the same frames, taking turns."""

import logging
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import batched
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
_SAME_MIOU = 1.0
"""Points. Another number of threads may round a score at the threshold the other way."""


@dataclass(frozen=True)
class Result:
    """One contender's row of the speed table."""

    name: str
    ours: bool
    rival: str | None
    """For a peer: the one model of ours that it is the original of."""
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
    protocol: type[Deployed] = Deployed,
) -> tuple[str, list[Result], list[WakeUp]]:
    """A line that says what was run, and the results. `frames` is for each location."""
    sides = dataset.split(split)
    sites = site_geometries(dataset, sides.train)
    tests = {name: spread(own, frames) for name, own in dataset.by_location(dataset.at(locations, sides.test)).items()}
    with tempfile.TemporaryDirectory() as folder:
        contenders = _contenders(sides.train or sides.test, checkpoint, models, sites, Path(folder), protocol)
        contenders += [peer for model in models for peer in original_of(model, dataset, sites)]
        results = _run(contenders, dataset, tests, threads)
        wake_ups = []
        location, own = next(iter(tests.items()))
        is_one_view = protocol is Deployed
        if checkpoint and is_one_view and len(pictures := [sample.read() for sample in own[:FRAMES]]) == FRAMES:
            log.info("timing wake-ups")
            ours = [contender.arguments["model"] for contender in contenders if contender.is_ours]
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
    protocol: type[Deployed],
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
    factory = f"{protocol.__module__}:{protocol.__name__}"
    return [
        *(Contender(m.name, factory, {"model": m, "sites": sites}, is_ours=True, takes_many=True) for m in models),
        *peers,
    ]


class _Entry:
    """One contender's processes, and the times and scores that they have given so far."""

    def __init__(self, contender: Contender, scorer: Scorer, threads: int, first: tuple[str, bytes]) -> None:
        self._contender = contender
        self._scorer = scorer
        self._single = Runner(contender, threads, first)
        self._many = Runner(contender, threads, first, many=True) if contender.takes_many else None
        self._single_ms: list[float] = []
        self._many_ms = 0.0
        self._scores: dict[str, list[FrameScore]] = defaultdict(list)

    def warm_up(self, location: str, picture: bytes) -> None:
        for runner in filter(None, (self._single, self._many)):
            runner.run(location, [picture])

    def time_each(self, location: str, frames: Mapping[Sample, bytes]) -> None:
        replies = {sample: self._single.run(location, [picture]) for sample, picture in frames.items()}
        for sample, (seconds, [mask]) in replies.items():
            self._single_ms.append(1000 * seconds)
            self._scores[location].append(self._scorer.score(sample, mask))

    def time_many(self, location: str, frames: Mapping[Sample, bytes]) -> None:
        """After `time_each`, whose masks these must match."""
        if self._many is None:
            return
        seconds, masks = self._many.run(location, list(frames.values()))
        self._many_ms += 1000 * seconds
        scores = list(map(self._scorer.score, frames, masks, strict=True))
        if abs(miou_in({location: self._scores[location]}) - miou_in({location: scores})) > _SAME_MIOU:
            raise UserError(f"{self._contender.name} gives other masks over many frames than one at a time")

    def finish(self) -> Result:
        if self._many:
            self._many.finish()
        return Result(
            name=self._contender.name + (f" ({self._single.detail})" if self._single.detail else ""),
            ours=self._contender.is_ours,
            rival=self._contender.original_of,
            mean_ms=float(np.mean(self._single_ms)),
            median_ms=float(np.median(self._single_ms)),
            many_ms=self._many_ms / len(self._single_ms) if self._many else None,
            miou_in=miou_in(self._scores),
            area_error=area_error(score for own in self._scores.values() for score in own),
            start_seconds=self._single.start_seconds,
            peak_mb=self._single.finish(),
        )


def _run(contenders: list[Contender], dataset: Dataset, tests: dict[str, list[Sample]], threads: int) -> list[Result]:
    scorer = Scorer(dataset)
    everything = dataset.by_location()
    # Each location is warmed up on a frame of its own that is not timed, if it has one.
    warm = {name: next((s for s in everything[name] if s not in own), own[-1]) for name, own in tests.items()}
    first = next(iter(warm))
    entries = [_Entry(contender, scorer, threads, (first, warm[first].read())) for contender in contenders]
    for location, samples in tqdm(tests.items(), "timing", leave=False, disable=None):
        frames = {sample: sample.read() for sample in samples}
        if location != first:
            for entry in entries:
                entry.warm_up(location, warm[location].read())
        for turn in batched(frames.items(), _TURN_FRAMES, strict=False):
            for entry in entries:
                entry.time_each(location, dict(turn))
        for entry in entries:
            entry.time_many(location, frames)
    return [entry.finish() for entry in entries]
