"""`interceptor check`."""

from pathlib import Path

import click

from edge.cli.options import FOLDER, config_option

_COLOURS = {"ok": "green", "warn": "yellow", "FAIL": "red"}


@click.command()
@config_option
@click.option("--overlays", type=FOLDER, help="Where to save each camera's picture. Default: DATA_DIR/check.")
def check(config_path: Path, overlays: Path | None) -> None:
    """Try the config, model, device, cameras, clock and broker, and name each fix."""
    from edge.config.schema import load_config
    from edge.errors import UserError
    from edge.setup.check import examine

    config = load_config(config_path)
    failures = 0
    for severity, subject, text in examine(config, overlays or config.data_dir / "check"):
        click.echo(f"{click.style(f'{severity:4}', fg=_COLOURS[severity])} {subject}: {text}")
        failures += severity == "FAIL"
    if failures:
        raise UserError(f"{failures} of the checks failed")
