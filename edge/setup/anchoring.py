"""Taking a picture as a camera's new view."""

import logging
from pathlib import Path

from edge.arrays import at_most
from edge.capture.decode import CorruptFrame, Frame
from edge.checks import memory
from edge.checks.checker import FrameChecker, Unmeasurable, check_picture
from edge.checks.thumbnail import Thumbnail
from edge.config.schema import CameraConfig
from edge.errors import UserError
from edge.measure.geometry import Geometry

log = logging.getLogger(__name__)


def anchor(data_dir: Path, camera: CameraConfig, picture: bytes) -> None:
    try:
        frame = Frame.parse(picture)
        thumbnail = Thumbnail.of(frame.pixels(at_most(frame.size_wh, 1280)), frame.size_wh)
        geometry = camera.geometry or Geometry()
        FrameChecker().check(check_picture(thumbnail, geometry), "")
        memory.accept_view(data_dir, camera.name, geometry, thumbnail)
    except (CorruptFrame, Unmeasurable) as error:
        raise UserError(f"this picture cannot anchor a view: {error}. Try again by day") from None
    except OSError as error:
        raise UserError(f"cannot write to {data_dir}: {error.strerror}. Are you the daemon's user?") from None


def anchor_redrawn(data_dir: Path, before: CameraConfig, camera: CameraConfig, picture: bytes) -> None:
    """A new region belongs to the picture on which it was drawn. If that is unfit, the next good frame anchors it."""
    if camera.geometry and camera.geometry.placement != (before.geometry and before.geometry.placement):
        try:
            anchor(data_dir, camera, picture)
        except UserError as error:
            log.warning("%s: %s", camera.name, error)
