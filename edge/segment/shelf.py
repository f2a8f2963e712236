"""The models that a config names: one session for cameras that share one, renewed when its file changes."""

import logging
from dataclasses import dataclass
from pathlib import Path

from edge import notify
from edge.config import CameraConfig, Config, ModelConfig
from edge.errors import UserError
from edge.segment.model import Model, load_model

log = logging.getLogger(__name__)

Signature = tuple[int, int, int] | None


@dataclass
class _Slot:
    model: Model
    signature: Signature
    problem: str | None = None


class Shelf:
    def __init__(self, config: Config, cameras: tuple[CameraConfig, ...]) -> None:
        """Loads every model now, and raises UserError for one that cannot run."""
        self._choices = {c.name: config.model_for(c) for c in cameras if not config.lacking(c)}
        self._slots: dict[str, _Slot] = {}
        for choice in self._choices.values():
            if repr(choice) not in self._slots:
                self._slots[repr(choice)] = _load(choice)

    def model(self, camera: CameraConfig) -> Model:
        """The camera's model. A replaced file is taken up if it works; if not, the old model stays."""
        choice = self._choices[camera.name]
        slot = self._slots[repr(choice)]
        signature = _signature(choice.path)
        if signature != slot.signature:
            try:
                slot = self._slots[repr(choice)] = _load(choice)
            except UserError as error:
                slot.signature, slot.problem = signature, f"keeping the old model, because the new {error}"
                log.warning(slot.problem)
        return slot.model

    def renew(self, camera: CameraConfig) -> None:
        """Start a new session at the next frame: a GPU's can stay broken after it runs out of memory."""
        self._slots[repr(self._choices[camera.name])].signature = (0, 0, 0)

    @property
    def devices(self) -> list[str]:
        return sorted({slot.model.device for slot in list(self._slots.values())})

    @property
    def warnings(self) -> list[str]:
        slots = list(self._slots.values())
        return [text for slot in slots for text in (*slot.model.warnings, slot.problem) if text]


def _load(choice: ModelConfig) -> _Slot:
    assert choice.path
    signature = _signature(choice.path)
    with notify.slow_work():  # Building a TensorRT engine takes minutes.
        model = load_model(choice.path, choice.device, choice.variant, choice.threads)
    log.info("%s: %s, %s on %s", choice.path.name, model.name, model.variant, model.device)
    for warning in model.warnings:
        log.warning("%s: %s", choice.path.name, warning)
    return _Slot(model, signature)


def _signature(path: Path | None) -> Signature:
    try:
        status = path.stat() if path else None
    except OSError:
        return None
    return status and (status.st_ino, status.st_size, status.st_ctime_ns)
