"""The config file, followed while the daemon runs, so that a redrawn region needs no restart."""

import logging
import threading
from pathlib import Path

from edge.config.schema import Config, load_config
from edge.errors import UserError
from edge.system.files import signature

log = logging.getLogger(__name__)


class WatchedConfig:
    """Reads the file again when it changes. If it no longer loads, the old config stays, with a `warning`."""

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
                    saved = {camera.name: camera for camera in load_config(self.path).cameras}
                except UserError as error:
                    self.warning = f"keeping the old config, because of {error}"
                    log.warning(self.warning)
                else:
                    cameras = tuple(own.with_view_of(saved.get(own.name, own)) for own in self._config.cameras)
                    self._config = self._config.model_copy(update={"cameras": cameras})
            return self._config
