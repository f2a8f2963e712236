"""Options that several commands share."""

import math
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import click
from click.core import ParameterSource

from edge.config.units import parse_duration

FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
EXISTING = click.Path(exists=True, path_type=Path)

config_option = click.option(
    "-c", "--config", "config_path", type=FILE, default="interceptor.toml", show_default=True, help="The config file."
)
camera_option = click.option("--camera", "camera_name", metavar="NAME", help="Needed if there are several.")


def names_config() -> bool:
    return click.get_current_context().get_parameter_source("config_path") != ParameterSource.DEFAULT


def seconds(text: str) -> float:
    """A duration option: "90", "90s" or "2m"."""
    with suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return float(text)
    return parse_duration(text)


def moment(text: str) -> str:
    from edge.reading import format_time  # It brings pydantic, which `--help` can do without.

    with suppress(ValueError):
        return format_time(max(0, time.time() - parse_duration(text)))
    try:
        parsed = datetime.fromisoformat(text.strip().upper())
        return format_time(parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp())
    except ValueError, OverflowError:
        raise ValueError("write a time such as 2027-01-31 or 2027-01-31T06:00Z, or an age such as 24h") from None


since_option = click.option(
    "--since", type=moment, help="A time (UTC unless it says otherwise), or an age such as 24h."
)
