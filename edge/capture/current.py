"""A camera's picture as of now, for commands that run beside the daemon."""

from edge.capture.decode import CorruptFrame, Frame, read_picture
from edge.capture.dropfolder import SETTLED_SECONDS, unreadable_folder
from edge.capture.files import walk
from edge.capture.live import LiveCamera
from edge.capture.shot import Shot
from edge.capture.timestamps import date_file, time_in_name
from edge.config.schema import CameraConfig
from edge.system.clock import Clock


def current_shot(site: str, camera: CameraConfig) -> Shot | None:
    """A fresh capture, or the newest upload that is whole. None for an empty drop folder."""
    clock = Clock()
    folder = camera.drop_folder
    if not folder:
        return LiveCamera(camera, clock.now).capture()
    now = clock.now()
    try:
        files = {path: status.st_mtime for path, status in walk(folder)}

        def newness(path: str) -> tuple[float, float]:
            return round(files[path] / 60), time_in_name(path, camera.timezone, camera.time_format) or files[path]

        for path in sorted(files, key=newness, reverse=True):
            data = read_picture(folder / path)
            if now.wall - files[path] > SETTLED_SECONDS or _is_whole(data):
                return date_file(site, camera, path, data, files[path], now)
    except OSError as error:
        return Shot.live(now, failure=unreadable_folder(camera, error))
    return None


def _is_whole(data: bytes) -> bool:
    try:
        Frame.parse(data).verify()
    except CorruptFrame:
        return False
    return True
