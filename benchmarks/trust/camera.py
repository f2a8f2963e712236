"""One camera's real pipeline, which can be shown a picture without remembering it."""

import copy
import uuid
from dataclasses import replace
from pathlib import Path
from typing import Literal

from edge.capture.shot import Shot
from edge.checks.checker import FrameChecker
from edge.checks.memory import CheckerMemory
from edge.checks.view import View
from edge.config.schema import CameraConfig
from edge.config.standalone import standalone_config
from edge.errors import UserError
from edge.measure.geometry import Geometry
from edge.model_cache import ModelCache
from edge.pipeline import Outcome, Pipeline
from edge.segment.model import Model

Knowledge = Literal["file and history", "file alone", "history alone"]
"""What the checks have to go by. A file alone is a camera's first frame; history alone is a file with no statistics."""


class Camera:
    def __init__(self, model: Path, geometry: Geometry, knowledge: Knowledge = "file and history") -> None:
        config = standalone_config(model, [geometry], threads=1)
        models = _WithoutStatistics(config) if knowledge == "history alone" else ModelCache(config)
        self.knowledge = knowledge
        self._camera = config.cameras[0]
        self._memory = _OneChecker()
        self._pipeline = Pipeline(config, memory=self._memory, models=models)
        self.model = models.model(self._camera)

    def read(self, picture: bytes) -> Outcome:
        if self.knowledge == "file alone":
            self._memory.current = FrameChecker()
        outcome = self._pipeline.read(self._camera, Shot(str(uuid.uuid4()), 0, False, picture))
        if outcome.reading.status == "error":
            raise UserError(f"the model failed: {outcome.reading.detail}")
        return outcome

    def try_out(self, picture: bytes) -> Outcome:
        """What `read` would give now."""
        kept = self._memory.current
        view = View(list(kept.view.references), kept.view.lost)
        day, night = copy.copy(kept.day), copy.copy(kept.night)
        self._memory.current = replace(kept, view=view, day=day, night=night, seen=dict(kept.seen))
        try:
            return self.read(picture)
        finally:
            self._memory.current = kept


class _OneChecker(CheckerMemory):
    def __init__(self) -> None:
        super().__init__(None)
        self.current = FrameChecker()

    def checker(self, camera: str, geometry: Geometry) -> FrameChecker:
        return self.current


class _WithoutStatistics(ModelCache):
    def model(self, camera: CameraConfig) -> Model:
        return replace(super().model(camera), appearances=())
