"""Taking a picture as a camera's new view."""

from pathlib import Path

from edge.arrays import at_most
from edge.capture.decode import CorruptFrame, Frame
from edge.checks import memory
from edge.checks.checker import FrameChecker, Unmeasurable
from edge.checks.thumbnail import Thumbnail
from edge.config.schema import CameraConfig
from edge.errors import UserError
from edge.measure.geometry import Geometry


def anchor(data_dir: Path, camera: CameraConfig, picture: bytes) -> None:
    try:
        frame = Frame.parse(picture)
        thumbnail = Thumbnail.of(frame.pixels(at_most(frame.size_wh, 1280)), frame.size_wh)
        FrameChecker().check(thumbnail, "", camera.geometry or Geometry())
        memory.accept_view(data_dir, camera.name, thumbnail)
    except (CorruptFrame, Unmeasurable) as error:
        raise UserError(f"this picture cannot anchor a view: {error}. Try again by day") from None
    except OSError as error:
        raise UserError(f"cannot write to {data_dir}: {error.strerror}. Are you the daemon's user?") from None
