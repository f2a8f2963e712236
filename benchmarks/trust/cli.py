"""`interceptor bench trust`."""

import json
import tempfile
from pathlib import Path

import click

from edge.cli.options import EXISTING, FILE, FOLDER
from export.cli import location_option
from export.kinds.extras import needs_extra


@click.command()
@click.argument("real", type=EXISTING, required=False, envvar="INTERCEPTOR_REAL_DATA")
@click.option("--labels", type=EXISTING, help="Labelled barriers in RIPTSeg's layout, to score as well.")
@location_option
@click.option("--yolov8", "yolov8", type=EXISTING, multiple=True, help="A model file to score beside dense.")
@click.option("-o", "--output", type=FOLDER, help="Keep the dense models here, and use those that are here already.")
@click.option("--steps", type=click.IntRange(20), help="For dense. Default: by the amount of labels.")
@click.option("--frames", type=click.IntRange(1), default=4, show_default=True, help="A camera, to draw weather on.")
@click.option("--seed", type=click.IntRange(0), default=1000, show_default=True, help="Of the weather.")
@click.option("--json", "json_path", type=FILE, help="Also write every trial here.")
def trust(
    real: Path | None,
    labels: Path | None,
    locations: tuple[str, ...],
    yolov8: tuple[Path, ...],
    output: Path | None,
    steps: int | None,
    frames: int,
    seed: int,
    json_path: Path | None,
) -> None:
    """Score the frame checks both ways: false readings that pass, and good frames that are refused.

    REAL holds the real test data. With neither it nor --labels, the demo's drawn river is scored.
    """
    with needs_extra("bench"), tempfile.TemporaryDirectory() as scratch:
        from tqdm import tqdm

        from benchmarks.trust.material import Material
        from benchmarks.trust.report import report
        from benchmarks.trust.trials import recognition_milliseconds, run

        work = output or Path(scratch)
        work.mkdir(parents=True, exist_ok=True)
        material = Material(work, real, labels, locations, {path.stem: path for path in yolov8}, steps, frames)
        trials, milliseconds = [], []
        for recording, models in tqdm(material.recordings(), unit="recording", disable=None):
            for name, model in models.items():
                trials += list(run(recording, name, model, seed))
            if recording.troubled:
                milliseconds += recognition_milliseconds(recording, next(iter(models.values())))
    click.echo(report(trials, milliseconds))
    if json_path:
        json_path.parent.mkdir(parents=True, exist_ok=True)
        json_path.write_text(json.dumps([vars(trial) for trial in trials], indent=1) + "\n")
