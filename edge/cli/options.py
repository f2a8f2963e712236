"""Options that several commands share."""

import math
from contextlib import suppress
from pathlib import Path

import click

from edge.config.units import parse_duration

FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
EXISTING = click.Path(exists=True, path_type=Path)

config_option = click.option(
    "-c", "--config", "config_path", type=FILE, default="interceptor.toml", show_default=True, help="The config file."
)
camera_option = click.option("--camera", "camera_name", metavar="NAME", help="Needed if there are several.")


def seconds(text: str) -> float:
    """A duration option: "90", "90s" or "2m"."""
    with suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return float(text)
    return parse_duration(text)
