"""`interceptor init`."""

from importlib import resources
from pathlib import Path

import click

from edge.cli.options import FILE, config_option
from edge.errors import UserError


@click.command()
@click.argument("path", type=FILE, required=False)
@config_option
def init(path: Path | None, config_path: Path) -> None:
    """Write a commented config, to start a new site from."""
    path = path or config_path
    if path.exists():
        raise UserError(f"{path} already exists; name another file with -c")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(resources.files("edge.cli").joinpath("template.toml").read_bytes())
    (path.parent / "uploads").mkdir(exist_ok=True)  # The config's first camera is this drop folder.
    click.echo(f"Wrote {path}. Set the camera's source, then run: interceptor check -c {path}", err=True)
