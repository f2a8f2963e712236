"""`interceptor bench`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from benchmarks.paper.plan import SECTIONS, Plan
from benchmarks.trust.cli import trust
from edge.cli.options import EXISTING, FILE, FOLDER
from edge.errors import UserError
from export.cli import KINDS, given, location_option, split_option, trash_class_option
from export.kinds.extras import needs_extra

data_argument = click.argument("data", type=EXISTING)
json_option = click.option("--json", "json_path", type=FILE, help="Also write the figures here.")


@click.group()
def bench() -> None:
    """Score models, reproduce the paper, and time the pipeline."""


@bench.command()
@data_argument
@click.option("--model", type=FILE, help="The model to score.")
@click.option("--predictions", type=EXISTING, help="Or final masks: a PNG for each frame, with its stem.")
@split_option
@click.option("--protocol", type=click.Choice(["deployed", "stills", "paper"]), default="deployed", show_default=True)
@click.option(
    "--peers",
    "minutes",
    metavar="MINUTES",
    type=click.FloatRange(0, 10_000, min_open=True),
    help="Also train YOLOv8 and a U-Net on the model's frames, each for so long.",
)
@click.option("--weights", metavar="FILE", default=Plan.weights, show_default=True, help="The YOLOv8 peer's start.")
@trash_class_option
@json_option
def accuracy(
    data: Path,
    model: Path | None,
    predictions: Path | None,
    split: str | None,
    protocol: str,
    minutes: float | None,
    weights: str,
    trash_class: tuple[str, ...],
    json_path: Path | None,
) -> None:
    """Score a model, or a folder of masks, on labelled frames that it did not learn from."""
    with needs_extra("bench"):
        from benchmarks.accuracy import report, score_model, score_predictions
        from export.labels.reader import read_labels

        if minutes and not model:
            raise UserError("--peers needs a --model, whose frames the peers learn from")
        if model and not predictions:
            dataset = read_labels(data, trash_class)
            summaries = score_model(dataset, split, model, protocol)
        elif predictions and not model:
            summaries = score_predictions(read_labels(data, trash_class), split, predictions)
        else:
            raise UserError("give either --model or --predictions")
        click.echo(report(summaries))
        _save(json_path, summaries)
        if model and minutes:
            from benchmarks import peers

            models = {model.name: summaries, **peers.score_peers(dataset, split, model, protocol, minutes, weights)}
            click.echo(f"\n{peers.report(models, minutes)}")
            _save(json_path, models)


@bench.command()
@data_argument
@click.option("--checkpoint", type=FILE, help="An Ultralytics checkpoint, to run in Ultralytics as well.")
@click.option("--model", "models", type=FILE, multiple=True, help="Our model. Default: the checkpoint, exported.")
@split_option
@location_option
@click.option("--frames", type=click.IntRange(1), default=20, show_default=True, help="For each location.")
@click.option("--threads", type=click.IntRange(1), help="For every path alike. Default: all cores, up to 8.")
@click.option(
    "--stills", is_flag=True, help="The frames are unrelated, as a drone's are, so each is judged on its own."
)
@trash_class_option
@json_option
def speed(
    data: Path,
    checkpoint: Path | None,
    models: tuple[Path, ...],
    split: str | None,
    locations: tuple[str, ...],
    frames: int,
    threads: int | None,
    stills: bool,
    trash_class: tuple[str, ...],
    json_path: Path | None,
) -> None:
    """Time JPEG bytes to coverage beside the peers, with each one's accuracy, start-up and memory."""
    with needs_extra("bench"):
        from benchmarks.protocols import Deployed, Stills
        from benchmarks.speed import wake_up
        from benchmarks.speed.plain_scoring import race_scoring
        from benchmarks.speed.race import race, report
        from edge.segment.runtime import default_threads
        from export.labels.frames import spread
        from export.labels.reader import read_labels

        dataset = read_labels(data, trash_class)
        about, results, wake_ups = race(
            dataset,
            split or dataset.usual_split,
            locations,
            checkpoint,
            models,
            frames,
            threads or default_threads(),
            Stills if stills else Deployed,
        )
    click.echo(report(about, results))
    if wake_ups:
        click.echo(f"{wake_up.report(wake_ups)}\n")
    click.echo(race_scoring(dataset, spread(dataset.samples, 30)))
    paths = [asdict(result) for result in results]
    _save(json_path, {"about": about, "paths": paths, "wake_ups": [own._asdict() for own in wake_ups]})


@bench.command()
@data_argument
@click.option("-o", "--output", type=FOLDER, required=True, help="For the report, the models and the cache.")
@click.option("--model", "kinds", type=click.Choice(KINDS), multiple=True, help="Only this kind of model.")
@location_option
@click.option("--table", "sections", type=click.Choice(list(SECTIONS)), multiple=True, help="Only this section.")
@click.option("--frames", type=click.IntRange(1), help="Score only so many frames a location.")
@click.option("--few-shot-frames", type=click.IntRange(1), help="The same, for the few-shot models alone.")
@click.option("--candidates", type=click.IntRange(1, 5), help="Prompts to try at each location. The paper: 5.")
@click.option("--percent", "percents", type=click.IntRange(10, 80), multiple=True, help="A training-set size to try.")
@click.option("--sam", metavar="NAME", help=f"Default: {Plan.sam}")
@click.option("--seggpt", metavar="NAME", help=f"Default: {Plan.seggpt}")
@click.option("--matcher", metavar="NAME", help=f"Default: {Plan.matcher}")
@click.option("--weights", metavar="FILE", help=f"YOLOv8's start. Default: {Plan.weights}")
@click.option("--epochs", type=click.IntRange(1), help=f"For YOLOv8. Default: {Plan.epochs}")
@click.option("--size", type=click.IntRange(64, 4096), help=f"For YOLOv8. Default: {Plan.size}")
@click.option("--steps", type=click.IntRange(20), help="For dense. Default: by the amount of labels.")
@trash_class_option
@click.option("--dry-run", is_flag=True, help="Only say what the run will cost.")
def paper(data: Path, output: Path, trash_class: tuple[str, ...], dry_run: bool, **options: Any) -> None:
    """Make the paper's tables and figures. Stop it at any time: the same command takes up where it left off."""
    with needs_extra("bench"):
        from benchmarks.paper.run import describe_cost, run_paper
        from export.labels.reader import read_labels

        dataset, plan = read_labels(data, trash_class), Plan(**given(options))
        click.echo(describe_cost(dataset, plan), err=not dry_run)
        if not dry_run:
            click.echo(run_paper(dataset, plan, output))


@bench.command()
@click.option(
    "--seed", type=click.IntRange(0), default=1000, show_default=True, help="The first. 0 to 35 were tuned to."
)
@click.option("--cameras", type=click.IntRange(1), default=24, show_default=True)
@click.option("--days", type=click.IntRange(4), default=60, show_default=True)
def alarms(seed: int, cameras: int, days: int) -> None:
    """Score trends and alarms on simulated seasons."""
    from tqdm import tqdm

    from benchmarks.alarms import score
    from benchmarks.tables import markdown

    scores = score(tqdm(range(seed, seed + cameras), unit="camera", disable=None), days)
    header, *rows = scores.rows()
    click.echo(f"SIMULATED: {cameras} cameras for {days} days, from seed {seed}\n")
    click.echo(f"{markdown(header, rows)}\n\n{scores.eta_summary()}")


@bench.command()
@click.option("--seed", type=click.IntRange(0), default=1000, show_default=True, help="The first.")
@click.option("--cameras", type=click.IntRange(1), default=40, show_default=True)
@click.option("--days", type=click.IntRange(30), default=90, show_default=True)
def load(seed: int, cameras: int, days: int) -> None:
    """Score the estimate of kilograms on simulated seasons."""
    from benchmarks.load import score_loads

    click.echo(f"SIMULATED: {cameras} cameras for {days} days, from seed {seed}\n")
    click.echo(score_loads(range(seed, seed + cameras), days).summary())


@bench.command()
@data_argument
@click.option("--side", type=click.Choice(["train", "test"]), default="test", show_default=True)
@click.option("--frames", type=click.IntRange(1), default=5, show_default=True, help="With trash, for each location.")
@click.option("-o", "--output", type=FOLDER, help="Save the pictures here, with their painted masks.")
@trash_class_option
def paint(data: Path, side: str, frames: int, output: Path | None, trash_class: tuple[str, ...]) -> None:
    """Score `interceptor label` with a simulated painter. With no split, `test` is each location's last 40%."""
    with needs_extra("bench"):
        from benchmarks.paint import score_painting
        from benchmarks.sites import early_and_late
        from export.labels.frames import spread
        from export.labels.reader import read_labels

        dataset = read_labels(data, trash_class)
        chosen = [sample for sample in getattr(early_and_late(dataset), side) if dataset.has("in", [sample])]
        samples = [sample for own in dataset.by_location(chosen).values() for sample in spread(own, frames)]
        click.echo(score_painting(dataset, samples, output))


bench.add_command(trust)


def _save(path: Path | None, figures: object) -> None:
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(figures, indent=1, allow_nan=False) + "\n")
