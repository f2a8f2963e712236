"""The recordings that are scored, each with the models that it is shown to. Models are trained once, and kept."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from benchmarks.sites import site_geometries
from benchmarks.trust.pasting import mat_tiles
from benchmarks.trust.trials import Group, Picture, Recording
from edge.arrays import Rgb, area, at_most
from edge.capture.decode import Frame, encode_jpeg
from edge.measure.geometry import Geometry
from edge.measure.layout import lay_out
from edge.simulate import river
from export.appearance import record_labelled
from export.kinds.job import Job
from export.labels.dataset import Dataset
from export.labels.frames import spread
from export.labels.reader import read_labels
from export.labels.sample import Sample, Shape

UNDER_THE_BRIDGE = Geometry(((0.08, 0.3), (0.85, 0.3), (0.85, 1), (0.08, 1)))
BOAT_FRAMES = ("2018-05-08 13-45-00-05_cam1", "2018-05-08 14-00-00-05_cam1")
BOAT_AT_EDGE = tuple(f"2018-05-08 {time}-00-05_cam2" for time in ("13-30", "13-45", "14-00"))
"""It hides a tenth of the whole frame, and little of the region, so in the whole frame these are not good frames."""
REMOUNTS = (("cam1 05-05", "cam1 05-07"), ("cam2 05-08", "cam2 05-11"), ("cam2 05-08", "cam2 05-12"))
_LEARNED_DAY, _SCORED = "05-02", ("cam1 05-08", "cam2 05-08")
_FRAMES_LEARNED = 5

Models = dict[str, Path]


def jakarta_days(real: Path) -> dict[str, list[Path]]:
    """Each camera's frames on each day, as "cam1 05-08", in order and without copies."""
    days: dict[str, dict[str, Path]] = defaultdict(dict)
    for path in sorted((real / "data/jakarta").glob("*/*.jpg")):
        if named := re.search(r"2018-(\d\d-\d\d)[ _]?(\d\d-\d\d).*(cam\d)", path.name):
            days[f"{named[3]} {named[1]}"].setdefault(named[2], path)
    return {name: [own[time] for time in sorted(own)] for name, own in days.items()}


def real_boat(real: Path) -> Rgb:
    path = next((real / "data/jakarta/frames").glob(f"*{BOAT_FRAMES[0]}.jpg"))
    return Frame.parse(path.read_bytes()).pixels((960, 540))[60:, 60:900]


@dataclass(frozen=True)
class Material:
    work: Path
    real: Path | None
    labels: Path | None
    """Barriers in RIPTSeg's layout."""
    locations: Sequence[str]
    yolov8: Models
    steps: int | None
    troubled: int

    def recordings(self) -> Iterator[tuple[Recording, Models]]:
        if self.labels:
            yield from self._barriers(read_labels(self.labels))
        if self.real:
            yield from self._jakarta(self.real)
            yield from self._foam(read_labels(self.real / "data/foam", "water"))
        if not self.labels and not self.real:
            yield self._drawn_river()

    @cached_property
    def _boat(self) -> Rgb | None:
        return real_boat(self.real) if self.real else None

    def _barriers(self, dataset: Dataset) -> Iterator[tuple[Recording, Models]]:
        sides = dataset.split(dataset.usual_split)
        learned = [one for own in dataset.by_location(sides.train).values() for one in own[:_FRAMES_LEARNED]]
        models = {"dense": self._dense(dataset.root.name, dataset, learned), **self.yolov8}
        sites = site_geometries(dataset, sides.train)
        for location, samples in dataset.by_location(dataset.at(self.locations, sides.test)).items():
            pictures = [_labelled(dataset, sample, sites[location]) for sample in samples]
            yield Recording(dataset.root.name, sites[location], pictures, self.troubled, boat=self._boat), models

    def _jakarta(self, real: Path) -> Iterator[tuple[Recording, Models]]:
        days, mats = jakarta_days(real), mat_tiles(real / "data/lake/test")
        quiet = _quiet_week(real / "data/jakarta")
        models = {"dense": self._dense("jakarta", quiet, quiet.samples), **self.yolov8}
        for day in _SCORED:
            pictures = [Picture.of(path, "boat" if path.stem.endswith(BOAT_FRAMES) else "good") for path in days[day]]
            yield Recording("Jakarta", UNDER_THE_BRIDGE, pictures, self.troubled, mats), models
            whole = [picture for picture in pictures if not Path(picture.name).stem.endswith(BOAT_AT_EDGE)]
            yield Recording("Jakarta", Geometry(), whole), models
        for first, second in (*REMOUNTS, *(pair[::-1] for pair in REMOUNTS)):
            before = [Picture.of(path) for path in days[first] if not path.stem.endswith(BOAT_FRAMES)]
            after = [Picture.of(path, "remount") for path in days[second]]
            for geometry in (UNDER_THE_BRIDGE, Geometry()):
                yield Recording("Jakarta, remounted", geometry, before + after), {"dense": models["dense"]}

    def _foam(self, dataset: Dataset) -> Iterator[tuple[Recording, Models]]:
        """What is measured is the open patches. A second model is shown two recordings that it has not learned."""
        recordings = dataset.by_location()
        early = {name: spread(own[: len(own) * 6 // 10], _FRAMES_LEARNED) for name, own in recordings.items()}
        model = self._dense("foam", dataset, [sample for own in early.values() for sample in own])
        rain_model = self._dense("foam-in-rain", dataset, early["rain"])
        for name, samples in recordings.items():
            late = [_labelled(dataset, sample, Geometry()) for sample in samples[len(samples) * 6 // 10 :]]
            yield Recording("foam", Geometry(), late, self.troubled, boat=self._boat), {"dense": model}
            if name != "rain":
                unseen = [_labelled(dataset, sample, Geometry(), "other light") for sample in samples]
                yield Recording("foam", Geometry(), unseen), {"dense": rain_model}

    def _drawn_river(self) -> tuple[Recording, Models]:
        def picture(number: int) -> bytes:
            return encode_jpeg(river.draw_river(number * 0.37 % 1, number), 92)

        pictures = [Picture(str(number), partial(picture, number)) for number in range(12)]
        geometry = Geometry(river.ROI, river.BARRIER, river.UPSTREAM)
        model = Path(river.__file__).with_name("colour.onnx")
        return Recording("drawn river", geometry, pictures, self.troubled), {"by colour": model}

    def _dense(self, name: str, dataset: Dataset, samples: Sequence[Sample]) -> Path:
        from export.kinds.dense.train import train

        path = self.work / f"{name}.model"
        if not path.exists():
            draft = train(Job(dataset, samples, self.work / f"{name}.work"), steps=self.steps)
            record_labelled(draft, dataset, samples)
            draft.write(path)
        return path


def _labelled(dataset: Dataset, sample: Sample, geometry: Geometry, group: Group = "good") -> Picture:
    size_wh = at_most(sample.size_wh, 1000)
    layout = lay_out(geometry, size_wh)
    trash = dataset.mask(sample, size_wh, "in").to_mask() & layout.region
    return Picture(sample.name, sample.read, area(trash) / layout.catchment_px, group)


def _quiet_week(folder: Path) -> Dataset:
    """Five frames with no mat in them, labelled with the ellipse inside each box."""
    boxes = defaultdict(list)
    with (folder / "boxes.csv").open() as file:
        for row in csv.DictReader(file):
            if _LEARNED_DAY in row["filename"] and (folder / "frames" / row["filename"]).exists():
                boxes[row["filename"]].append([float(row[key]) for key in ("xmin", "ymin", "xmax", "ymax")])
    turn = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    circle = (1 + np.c_[np.cos(turn), np.sin(turn)]) / 2
    samples = []
    for name in spread(sorted(boxes), _FRAMES_LEARNED + 2)[1:-1]:
        path, corners = folder / "frames" / name, np.reshape(boxes[name], (-1, 2, 2))
        shapes = [Shape("trash", ((low + circle * (high - low)).ravel(),)) for low, high in corners]
        samples.append(Sample(path, Frame.parse(path.read_bytes()).size_wh, shapes))
    return Dataset(folder, samples, {"trash": "in"})
