"""The pictures that the region editor draws on."""

import hashlib
import threading
import time
from collections.abc import Callable

from edge.capture.current import current_shot
from edge.config.schema import CameraConfig
from edge.errors import UserError

_FRESH_SECONDS = 2
_KEPT = 8


class Snapshots:
    """One capture at a time, and none within seconds of the last, so that a busy page cannot crowd a camera."""

    def __init__(self, newest_kept: Callable[[str], bytes | None]) -> None:
        """`newest_kept` gives the daemon's last picture of a camera."""
        self._newest_kept = newest_kept
        self._lock = threading.Lock()
        self._last: tuple[str, float, str] = ("", 0.0, "")
        self._kept: dict[tuple[str, str], bytes] = {}

    def take(self, site: str, camera: CameraConfig) -> tuple[str, bytes]:
        """A picture, and the token by which a page names it later."""
        if not self._lock.acquire(timeout=_FRESH_SECONDS):
            raise UserError("another picture is being taken; try again in a moment")
        try:
            name, taken_at, token = self._last
            if name != camera.name or time.monotonic() - taken_at > _FRESH_SECONDS:
                data = self._capture(site, camera)
                token = hashlib.sha256(data).hexdigest()[:16]
                others = [item for item in self._kept.items() if item[0] != (camera.name, token)]
                self._kept = dict(others[1 - _KEPT :]) | {(camera.name, token): data}
                self._last = (camera.name, time.monotonic(), token)
            return token, self._kept[camera.name, token]
        finally:
            self._lock.release()

    def shown(self, camera: CameraConfig, token: str) -> bytes:
        if (data := self._kept.get((camera.name, token))) is None:
            raise UserError(
                'the box no longer has this picture. Press "New picture", check the drawing, and save again'
            )
        return data

    def _capture(self, site: str, camera: CameraConfig) -> bytes:
        # Only one process can open a USB camera, and the daemon must not find it taken.
        if camera.is_usb and (kept := self._newest_kept(camera.name)):
            return kept
        shot = current_shot(site, camera)
        if shot is None or shot.failure:
            raise UserError(shot.failure if shot else "the drop folder holds no pictures yet")
        return shot.data
