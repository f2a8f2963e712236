"""How well `dense` learns from a few frames. `python -m benchmarks.few_frames --help` lists the experiments."""

import csv
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import click
import numpy as np

from benchmarks.protocols import Deployed
from benchmarks.scoring import Scorer
from benchmarks.sites import site_geometries
from benchmarks.tables import cell
from edge.arrays import Rect, area, resize_mask
from edge.capture.decode import Frame
from edge.cli.options import EXISTING
from edge.measure.geometry import Geometry
from export.cli import trash_class_option
from export.kinds.dense import train as dense
from export.kinds.job import Job
from export.labels.dataset import Dataset
from export.labels.frames import spread
from export.labels.reader import read_labels
from export.labels.sample import Sample

seeds_option = click.option("--seed", "seeds", type=int, multiple=True, default=(0, 1, 2), show_default=True)


@click.group()
def experiments() -> None:
    """Scores are the mean IoU over frames with trash, as deployed."""


@experiments.command()
@click.argument("data", type=EXISTING)
@seeds_option
def sites(data: Path, seeds: Sequence[int]) -> None:
    """Learn split_10_90, and score the test frames of split_60_40."""
    dataset = read_labels(data)
    for seed in seeds:
        _trial("5 frames a site", dataset, dataset.split("split_10_90").train, dataset.split("split_60_40").test, seed)


@experiments.command()
@click.argument("data", type=EXISTING)
@trash_class_option
@seeds_option
def recordings(data: Path, trash_class: tuple[str, ...], seeds: Sequence[int]) -> None:
    """Learn 1 or 5 frames from the first 60% of each recording, or of the others, and score the last 40%."""
    dataset = read_labels(data, trash_class)
    early, late = {}, {}
    for name, own in dataset.by_location().items():
        early[name], late[name] = own[: len(own) * 6 // 10], own[len(own) * 6 // 10 :]
    for seed in seeds:
        for count in (1, 5):
            train = [sample for own in early.values() for sample in spread(own, count)]
            _trial(f"{count} a recording", dataset, train, [sample for own in late.values() for sample in own], seed)
        for left_out in early:
            train = [sample for name, own in early.items() if name != left_out for sample in spread(own, 5)]
            _trial(f"without {left_out}", dataset, train, late[left_out], seed)


@experiments.command()
@click.argument("data", type=EXISTING)
@click.argument("model", type=EXISTING)
@click.option("--day", default="2018-05-08", show_default=True)
def boxes(data: Path, model: Path, day: str) -> None:
    """On the Jakarta frames, below the bridge: the boxes that are touched, and the area found outside any."""
    region, by_frame = Geometry(((0.08, 0.3), (0.85, 0.3), (0.85, 1), (0.08, 1))), defaultdict(list)
    with (data / "boxes.csv").open() as file:
        for row in (row for row in csv.DictReader(file) if day in row["filename"]):
            by_frame[data / "frames" / row["filename"]].append(
                Rect(*(int(float(row[key])) for key in ("xmin", "ymin", "xmax", "ymax")))
            )
    predict = Deployed(model, {path.stem[-4:]: region for path in by_frame})
    touched, outside, total = [], 0, 0
    for path in sorted(path for path in by_frame if path.exists()):
        width, height = Frame.parse(path.read_bytes()).size_wh
        if (mask := predict(path.stem[-4:], path.read_bytes())) is None:
            continue
        found, inner = (
            resize_mask(mask, (width, height)),
            Rect(round(0.08 * width), round(0.3 * height), round(0.85 * width), height),
        )
        touched += [found[box.slices].any() for box in by_frame[path] if box.within(inner) == box]
        total += area(found)
        for box in by_frame[path]:
            found[box.within(Rect.whole(found)).slices] = False
        outside += area(found)
    click.echo(
        f"{sum(touched)} of {len(touched)} boxes touched; {outside / max(total, 1):.0%} of the area is outside any"
    )


def _trial(title: str, dataset: Dataset, train: Sequence[Sample], test: Sequence[Sample], seed: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        # As for a folder of just these frames, some of which `train` holds back at first.
        job = Job(dataset, train, Path(folder), seed=seed, has_tests=bool(dataset.splits))
        dense.train(job).write(path := Path(folder, "dense.model"))
        predict, scorer = Deployed(path, site_geometries(dataset, train)), Scorer(dataset)
        scores = scorer.by_location(test, lambda sample: predict(dataset.location(sample), sample.read()))
    summaries = {name: scorer.summarise(name, own) for name, own in scores.items()}
    each = {name: own["miou_in_nonempty"] or 0.0 for name, own in summaries.items()}
    false = max(
        (own["false_coverage"] for own in summaries.values() if own["false_coverage"] is not None), default=None
    )
    places = ", ".join(f"{name} {value:.1f}" for name, value in each.items())
    rejected = sum(score.rejected for own in scores.values() for score in own)
    click.echo(
        f"{title}, seed {seed}, {predict.model.variant}: {np.mean(list(each.values())):.1f} ({places}); "
        f"worst false coverage {cell(false, 2)}%; {rejected} rejected"
    )


if __name__ == "__main__":
    experiments()
