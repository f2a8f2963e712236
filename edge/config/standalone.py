"""A config with no file, for a caller that brings its own pictures."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from edge.config.schema import CameraConfig, Config
from edge.config.section import validate
from edge.measure.geometry import Geometry

_NO_SOURCE = {"name": "camera", "source": "/dev/video0", "timezone": "UTC"}
"""The source is never opened."""


def standalone_camera(**keys: Any) -> CameraConfig:
    """Takes the keys of a `[[camera]]` table. Raises UserError."""
    return validate(CameraConfig, _NO_SOURCE | keys)


def standalone_config(model: Path, geometries: Iterable[Geometry] = (Geometry(),), **options: Any) -> Config:
    """With a camera for each geometry. `options` are keys of the `[model]` table. Raises UserError."""
    cameras = [_NO_SOURCE | {"name": f"camera{n or ''}"} | own.as_keys() for n, own in enumerate(geometries)]
    return validate(Config, {"site": "local", "model": {"path": str(model.absolute()), **options}, "camera": cameras})
