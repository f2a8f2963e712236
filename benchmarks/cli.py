"""`interceptor bench`."""

import json
from dataclasses import asdict
from pathlib import Path

import click

from edge.cli.options import EXISTING, FILE
from edge.errors import UserError
from export.cli import split_option, trash_class_option
from export.extras import needs_extra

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
@click.option("--protocol", type=click.Choice(["deployed", "paper"]), default="deployed", show_default=True)
@trash_class_option
@json_option
def accuracy(
    data: Path,
    model: Path | None,
    predictions: Path | None,
    split: str | None,
    protocol: str,
    trash_class: str | None,
    json_path: Path | None,
) -> None:
    """Score a model, or a folder of masks, on labelled frames that it did not learn from."""
    with needs_extra("bench"):
        from benchmarks.accuracy import report, score_model, score_predictions
        from export.labels.reader import read_labels

        if model and not predictions:
            summaries = score_model(read_labels(data, trash_class), split, model, protocol)
        elif predictions and not model:
            summaries = score_predictions(read_labels(data, trash_class), split, predictions)
        else:
            raise UserError("give either --model or --predictions")
    click.echo(report(summaries))
    _save(json_path, summaries)


@bench.command()
@data_argument
@click.option("--checkpoint", type=FILE, help="An Ultralytics checkpoint, to run in Ultralytics as well.")
@click.option(
    "--model", "models", type=FILE, multiple=True, help="Our model. Default: the checkpoint, exported."
)
@split_option
@click.option("--frames", type=click.IntRange(1), default=20, show_default=True, help="For each location.")
@click.option("--threads", type=click.IntRange(1), help="For every path alike. Default: all cores, up to 8.")
@trash_class_option
@json_option
def speed(
    data: Path,
    checkpoint: Path | None,
    models: tuple[Path, ...],
    split: str | None,
    frames: int,
    threads: int | None,
    trash_class: str | None,
    json_path: Path | None,
) -> None:
    """Time JPEG bytes to coverage beside the peers, with each one's accuracy, start-up and memory."""
    with needs_extra("bench"):
        from benchmarks.speed.race import race, report
        from edge.segment.runtime import default_threads
        from export.labels.reader import read_labels

        dataset = read_labels(data, trash_class)
        about, results = race(
            dataset, split or dataset.usual_split, checkpoint, models, frames, threads or default_threads()
        )
    click.echo(report(about, results))
    _save(json_path, {"about": about, "paths": [asdict(result) for result in results]})


def _save(path: Path | None, figures: object) -> None:
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(figures, indent=1, allow_nan=False) + "\n")
