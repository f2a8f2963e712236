"""`interceptor frames`."""

from pathlib import Path

import click

from edge.cli.options import FOLDER, camera_option, config_option


@click.command()
@config_option
@camera_option
@click.option("-o", "--output", type=FOLDER, required=True, help="The labels folder. Nothing in it is replaced.")
@click.option("-n", "--count", type=click.IntRange(1, 200), default=5, show_default=True)
def frames(config_path: Path, camera_name: str | None, output: Path, count: int) -> None:
    """Pick varied stored pictures to label, unfamiliar ones first. The camera's model drafts their LabelMe files."""
    from edge.config.schema import load_config
    from edge.setup.frames import offer_frames

    config = load_config(config_path)
    written = offer_frames(config, config.camera(camera_name), output, count)
    for path in written:
        click.echo(path)
    drafted = any(path.with_suffix(".json").exists() for path in written)
    step = "Correct the model-labelled outlines" if drafted else "Outline trash, water and barrier"
    click.echo(f"{step} in LabelMe, then run: interceptor train {output} -o river.model", err=True)
