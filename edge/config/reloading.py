"""The config file, followed while the daemon runs, so that a redrawn region needs no restart."""

import logging
import threading
from pathlib import Path

from edge.config.schema import CameraConfig, Config, load_config
from edge.errors import UserError
from edge.system.files import signature

log = logging.getLogger(__name__)


class WatchedConfig:
    """Reads the file again when it changes. A `warning` says if it no longer loads, or needs a restart."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self._lock = threading.Lock()
        self._signature = signature(path)
        self._config = load_config(path)
        self.warning: str | None = None

    def current(self) -> Config:
        """The config as it was at start, with each camera's VIEW_KEYS as the file has them now."""
        with self._lock:
            if (latest := signature(self.path)) != self._signature:
                self._signature = latest
                self.warning = None
                try:
                    config = load_config(self.path)
                except UserError as error:
                    self.warning = f"keeping the old config, because of {error}"
                    log.warning(self.warning)
                else:
                    saved = {camera.name: camera for camera in config.cameras}
                    cameras = tuple(own.with_view_of(saved.get(own.name, own)) for own in self._config.cameras)
                    self._config = self._config.model_copy(update={"cameras": cameras})
                    if changed := _differences(self._config, config):
                        self.warning = f"the config has changed {', '.join(changed[:5])}, which needs a restart"
            return self._config


def _differences(running: Config, saved: Config) -> list[str]:
    keys = [key for key in Config.model_fields if key != "cameras" and getattr(running, key) != getattr(saved, key)]
    if [camera.name for camera in running.cameras] != [camera.name for camera in saved.cameras]:
        return [*keys, "its cameras"]
    pairs = zip(running.cameras, saved.cameras, strict=True)
    return keys + [
        f"{key} of {old.name}"
        for old, new in pairs
        for key in CameraConfig.model_fields
        if getattr(old, key) != getattr(new, key)
    ]
