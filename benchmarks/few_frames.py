"""How well `dense` learns from a few frames. `python -m benchmarks.few_frames --help` lists the experiments."""

import csv
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from pathlib import Path

import click
import numpy as np

from benchmarks.light import evening, sun
from benchmarks.protocols import Deployed, Stills
from benchmarks.scoring import FrameScore, Scorer
from benchmarks.sites import early_and_late, site_geometries
from benchmarks.tables import cell
from edge.arrays import Rect, area, resize_mask
from edge.capture.decode import Frame, encode_jpeg
from edge.cli.options import EXISTING
from edge.measure.geometry import Geometry
from export.appearance import record_labelled
from export.cli import trash_class_option
from export.kinds.dense import train as dense
from export.kinds.job import Job
from export.labels.dataset import Dataset
from export.labels.frames import spread
from export.labels.reader import read_labels
from export.labels.sample import Sample

seeds_option = click.option("--seed", "seeds", type=int, multiple=True, default=(0, 1, 2), show_default=True)
keep_option = click.option(
    "--keep", type=click.Path(exists=True, file_okay=False, path_type=Path), help="A folder for the models."
)


@click.group()
def experiments() -> None:
    """Scores are the mean IoU over frames with trash, as deployed."""


@experiments.command()
@click.argument("data", type=EXISTING)
@seeds_option
@keep_option
def sites(data: Path, seeds: Sequence[int], keep: Path | None) -> None:
    """Learn split_10_90, and score the test frames of split_60_40."""
    dataset = read_labels(data)
    for seed in seeds:
        _trial(
            "5 frames a site",
            dataset,
            dataset.split("split_10_90").train,
            dataset.split("split_60_40").test,
            seed,
            keep,
        )


@experiments.command()
@click.argument("data", type=EXISTING)
@click.option("--frames", type=click.IntRange(1), default=30, show_default=True)
@seeds_option
@keep_option
def subset(data: Path, frames: int, seeds: Sequence[int], keep: Path | None) -> None:
    """Learn so many frames, spread over the training side, and score the test side as unrelated stills."""
    dataset = read_labels(data)
    sides = dataset.split(dataset.usual_split or "test")
    for seed in seeds:
        _trial(f"{frames} frames", dataset, spread(sides.train, frames), sides.test, seed, keep, Stills)


@experiments.command()
@click.argument("data", type=EXISTING)
@trash_class_option
@click.option("--only", metavar="TEXT", default="", help="Only the trials with this in their title.")
@seeds_option
@keep_option
def recordings(data: Path, trash_class: tuple[str, ...], only: str, seeds: Sequence[int], keep: Path | None) -> None:
    """Learn a few frames from the first 60% of some recordings, and score the last 40% of those or the others."""
    dataset = read_labels(data, trash_class)
    frames = dataset.by_location()
    trials = {f"{count} a recording": (count, list(frames), list(frames)) for count in (1, 5)}
    for name in frames:
        others = [other for other in frames if other != name]
        trials[f"without {name}"] = (5, others, [name])
        trials[f"{name} alone"] = (5, [name], others)
    early = {name: own[: len(own) * 6 // 10] for name, own in frames.items()}
    for seed, (title, (count, learned, scored)) in product(seeds, trials.items()):
        if only in title:
            train = [sample for name in learned for sample in spread(early[name], count)]
            test = [sample for name in scored for sample in frames[name][len(early[name]) :]]
            _trial(title, dataset, train, test, seed, keep)


@experiments.command()
@click.argument("data", type=EXISTING)
@click.argument("model", type=EXISTING)
@trash_class_option
@click.option("--frames", type=click.IntRange(1), default=40, show_default=True)
def light(data: Path, model: Path, trash_class: tuple[str, ...], frames: int) -> None:
    """Score test frames as they are, and in drawn light. With no split, the last 40% of each location."""
    dataset = read_labels(data, trash_class)
    tests = spread(early_and_late(dataset).test, frames)
    predict = Deployed(model, site_geometries(dataset, []))
    scorer = Scorer(dataset)
    rng = np.random.default_rng(0)
    clear = [scorer.score(sample, predict(dataset.location(sample), sample.read())) for sample in tests]
    click.echo(f"as they are: IoU {_mean_iou(clear)}")
    for draw in (sun, evening):
        pictures = ((sample, encode_jpeg(draw(sample.pixels(), rng), 92)) for sample in tests)
        scores = [scorer.score(sample, predict(dataset.location(sample), jpeg)) for sample, jpeg in pictures]
        pairs = [(a, b) for a, b in zip(clear, scores, strict=True) if not a.rejected and not b.rejected]
        shifts = [100 * abs(a.predicted_px - b.predicted_px) / a.region_px for a, b in pairs]
        moved = f"; coverage moves by {np.mean(shifts):.1f} points, {max(shifts):.1f} at worst" if shifts else ""
        rejected = sum(score.rejected for score in scores)
        click.echo(f"drawn {draw.__name__}: {rejected} of {len(tests)} rejected; IoU {_mean_iou(scores)}{moved}")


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


def _mean_iou(scores: Sequence[FrameScore]) -> str:
    """Over the frames with trash that were measured."""
    values = [100 * score.iou["in"] for score in scores if score.true_px and not score.rejected]
    return cell(float(np.mean(values)) if values else None)


def _trial(
    title: str,
    dataset: Dataset,
    train: Sequence[Sample],
    test: Sequence[Sample],
    seed: int,
    keep: Path | None,
    protocol: type[Deployed] = Deployed,
) -> None:
    with tempfile.TemporaryDirectory() as folder:
        # As for a folder of just these frames, some of which `train` holds back at first.
        job = Job(dataset, train, Path(folder), seed=seed, has_tests=dataset.riptseg_layout)
        path = Path(keep or folder, f"{title} {seed}.model".replace(" ", "-"))
        draft = dense.train(job)
        record_labelled(draft, dataset, train)
        draft.write(path)
        predict, scorer = protocol(path, site_geometries(dataset, train)), Scorer(dataset)
        scores = scorer.by_location(test, (predict(dataset.location(sample), sample.read()) for sample in test))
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
