"""A folder of older pictures, and when each was taken."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from edge.capture.decode import read_picture
from edge.capture.files import natural_order, walk
from edge.capture.name_times import Span
from edge.capture.shot import file_ids, printable
from edge.capture.timestamps import EARLIEST, claimed_time
from edge.config.schema import CameraConfig
from edge.errors import UserError
from edge.system.clock import AHEAD_SECONDS, Moment

_UNDATED = "neither its name nor its EXIF gives a time between 2010 and now"


@dataclass(frozen=True)
class ArchivedPicture:
    path: Path
    name: str
    """Its path inside the archive, as text."""
    data: bytes = b""
    taken: float = 0
    problem: str | None = None
    """Why it cannot be imported."""

    def ids(self, site: str, camera: str) -> list[str]:
        """Its own, which is the same wherever the archive lies; then each that it would have had as an upload."""
        parts = self.path.absolute().parts
        return file_ids(site, camera, ["/".join(parts[-count:]) for count in range(1, len(parts))], self.data)


class Archive:
    """It is only ever read."""

    def __init__(self, folder: Path, camera: CameraConfig, now: Moment) -> None:
        self._folder = folder
        self._camera = camera
        self._plausible = Span(EARLIEST, now.wall + AHEAD_SECONDS if now.sure else float("inf"))
        self._names = sorted((name for name, _ in walk(folder)), key=natural_order)
        if not self._names:
            raise UserError(f"{folder} holds no pictures")

    def __len__(self) -> int:
        return len(self._names)

    def __iter__(self) -> Iterator[ArchivedPicture]:
        return map(self._read, self._names)

    def _read(self, name: str) -> ArchivedPicture:
        picture = ArchivedPicture(self._folder / name, printable(name))
        try:
            data, mtime = read_picture(picture.path), picture.path.stat().st_mtime
        except OSError as error:
            return replace(picture, problem=f"it cannot be read: {error.strerror}")
        taken, doubt = claimed_time(self._camera, name, data, mtime, self._plausible)
        # A file's own date is usually that of its last copying, so it counts only if the user says so.
        if self._camera.time_format == "arrival" and self._plausible.distance(mtime) == 0:
            taken = mtime
        if doubt or taken is None:
            cause = (doubt or _UNDATED).partition(";")[0].replace("the camera's time_format", "the time format")
            return replace(picture, problem=cause)
        return replace(picture, data=data, taken=taken)
