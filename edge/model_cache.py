"""The models that a config names: one session for cameras that share one, renewed when its file changes."""

import logging
import math
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from edge.config.schema import CameraConfig, Config, ModelConfig
from edge.errors import UserError
from edge.segment.model import Model, load_model
from edge.system import notify
from edge.system.files import Signature, signature

log = logging.getLogger(__name__)

GPU_RETRY_SECONDS = 900.0


@dataclass
class _Entry:
    model: Model
    signature: Signature
    problem: str | None = None
    expires: float = math.inf


class ModelCache:
    def __init__(self, config: Config, *, many: bool = False, cache: Path | None = None) -> None:
        self._cache = cache
        self._config, self._many, self._lock = config, many, threading.Lock()
        self._entries: dict[str, _Entry] = {}
        self._ran_on_gpu: set[str] = set()

    def model(self, camera: CameraConfig) -> Model:
        """The camera's model. Raises UserError for one that cannot run.

        A replaced file is taken up if it works; if not, the old model stays.
        """
        choice = self._config.model_for(camera)
        assert choice.path
        with self._lock:
            key, now = repr(choice), signature(choice.path)
            entry = self._entries.get(key)
            if entry is None or now != entry.signature or time.monotonic() > entry.expires:
                try:
                    entry = self._entries[key] = _Entry(self._load(choice), now)
                except UserError as error:
                    if entry is None:
                        raise
                    entry = self._entries[key] = _Entry(
                        entry.model, now, f"keeping the old model, because the new {error}"
                    )
                    log.warning(entry.problem)
                if entry.model.device != "cpu":
                    self._ran_on_gpu.add(key)
                elif key in self._ran_on_gpu:  # Whatever took the GPU's memory may give it back.
                    entry.expires = time.monotonic() + GPU_RETRY_SECONDS
            return entry.model

    def renew(self, camera: CameraConfig) -> None:
        """Start a new session at the next frame: a GPU's can stay broken after it runs out of memory.

        The old one is dropped first, since the memory that it holds may be what the new one needs.
        """
        key = repr(self._config.model_for(camera))
        with self._lock:
            if key in self._entries and not self._entries[key].problem:  # Otherwise the file no longer loads.
                del self._entries[key]

    @property
    def devices(self) -> list[str]:
        return sorted({entry.model.device for entry in list(self._entries.values())})

    @property
    def names(self) -> list[str]:
        return sorted({entry.model.name for entry in list(self._entries.values())})

    @property
    def warnings(self) -> list[str]:
        entries = list(self._entries.values())
        return [text for entry in entries for text in (*entry.model.warnings, entry.problem) if text]

    def _load(self, choice: ModelConfig) -> Model:
        assert choice.path
        with notify.slow_work():  # Building a TensorRT engine takes minutes.
            model = load_model(
                choice.path, choice.device, choice.variant, choice.threads, many=self._many, cache=self._cache
            )
        log.info("%s: %s, %s on %s", choice.path.name, model.name, model.variant, model.device)
        for warning in model.warnings:
            log.warning("%s: %s", choice.path.name, warning)
        return model


def load_daemon_models(config: Config) -> ModelCache:
    """A damaged file stops nothing: pictures are kept, each reading says why, and a good copy is taken up.

    Raises UserError for a wrong path or a missing GPU, which the config must fix before any upload is used up.
    """
    models = ModelCache(config, cache=config.data_dir / "cache")
    for camera in config.cameras:
        choice = config.model_for(camera)
        try:
            if not config.lacking(camera):
                models.model(camera)
        except UserError as error:
            if not (choice.path and choice.path.is_file()) or choice.device not in ("auto", "cpu"):
                raise
            log.error("%s: %s", camera.name, error)
    return models
