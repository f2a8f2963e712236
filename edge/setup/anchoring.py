"""Taking a picture as a camera's new view."""

from pathlib import Path

from edge.arrays import at_most
from edge.capture.decode import CorruptFrame, Frame
from edge.checks import memory
from edge.checks.checker import FrameChecker, Unmeasurable, check_picture
from edge.checks.thumbnail import Thumbnail
from edge.config.schema import CameraConfig
from edge.errors import UserError
from edge.measure.geometry import Geometry


class NewView:
    """A picture that is fit to anchor a view. Raises UserError for any other."""

    def __init__(self, camera: CameraConfig, picture: bytes) -> None:
        self._camera = camera
        try:
            frame = Frame.parse(picture)
            self._thumbnail = Thumbnail.of(frame.pixels(at_most(frame.size_wh, 1280)), frame.size_wh)
            self._picture = check_picture(self._thumbnail, camera.geometry or Geometry())
            FrameChecker().check(self._picture, "")
        except (CorruptFrame, Unmeasurable) as error:
            raise UserError(f"this picture cannot anchor a view: {error}. Try again by day") from None

    def has_moved(self, data_dir: Path) -> bool:
        """From the view that the camera has now. Its ground points would then be in the wrong places."""
        try:
            memory.CheckerMemory(data_dir).checker(self._camera.name, self._picture.geometry).check(self._picture, "")
        except Unmeasurable as error:
            return error.status == "moved"
        return False

    def anchor(self, data_dir: Path, geometry: Geometry | None) -> None:
        """For the region that was drawn on this picture."""
        try:
            memory.accept_view(data_dir, self._camera.name, geometry or Geometry(), self._thumbnail)
        except OSError as error:
            raise UserError(f"cannot write to {data_dir}: {error.strerror}. Are you the daemon's user?") from None
