"""The settings of the one pipeline under which a model is scored."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from edge.arrays import Mask, SizeWH
from edge.capture.decode import Frame
from edge.capture.shot import Shot
from edge.checks.memory import CheckerMemory, NoMemory
from edge.config.standalone import standalone_config
from edge.errors import UserError
from edge.measure.geometry import Geometry
from edge.measure.layout import Layout, downstream_axis, lay_out
from edge.model_cache import ModelCache
from edge.pipeline import Outcome, Pipeline, measure_frame
from edge.segment.model import Model

PAPER_DOWNSTREAM = {
    "loc1": (0, -1), "loc2": (0, -1), "loc3": (0, 1), "loc4": (0, -1), "loc5": (0, 1), "loc6": (1, 0),
}  # fmt: skip


class Deployed:
    """What the daemon does, with a camera for each location. `options` are keys of the `[model]` table."""

    def __init__(self, model: Path, sites: Mapping[str, Geometry], *, many: bool = False, **options: Any) -> None:
        config = standalone_config(model, sites.values(), **options)
        self._cameras = dict(zip(sites, config.cameras, strict=True))
        self._pipeline = Pipeline(config, memory=self._memory(), models=ModelCache(config, many=many))
        self.model = self._pipeline.models.model(config.cameras[0])

    @staticmethod
    def _memory() -> CheckerMemory:
        return CheckerMemory(None)

    def __call__(self, location: str, data: bytes) -> Mask | None:
        """In-system trash, or None for a rejected frame."""
        return _in_system(self._pipeline.read(self._cameras[location], _shot(data)))

    def many(self, location: str, pictures: Iterable[bytes]) -> Iterator[Mask | None]:
        """As `analyze` takes them."""
        return map(_in_system, self._pipeline.read_many(self._cameras[location], map(_shot, pictures)))


class Stills(Deployed):
    """The same for unrelated pictures, such as a drone's: each is the first that its camera takes."""

    @staticmethod
    def _memory() -> CheckerMemory:
        return NoMemory()


def _shot(data: bytes) -> Shot:
    return Shot(f"{len(data)}-{data[-32:].hex()}", 0, False, data)


def _in_system(outcome: Outcome) -> Mask | None:
    if outcome.reading.status == "error":
        raise UserError(f"the model failed: {outcome.reading.detail}")
    return outcome.measurement.in_system if outcome.measurement else None


class Paper:
    """The whole frame, no frame checks, and the centroid rule for YOLOv8 alone. Give it full precision."""

    def __init__(self, model: Model, sites: Mapping[str, Geometry], *, riptseg_layout: bool) -> None:
        self.model, self._sites = replace(model, margin=None), sites
        self._fixed = PAPER_DOWNSTREAM if riptseg_layout else {}

    def __call__(self, location: str, data: bytes) -> Mask:
        """The scorer makes the cut to the region."""
        site, yolo = self._sites[location], self.model.segmenter.manifest.kind == "yolov8"

        def layout_on(size_wh: SizeWH) -> Layout:
            downstream = self._fixed.get(location) or (site.barrier and downstream_axis(site, size_wh)) or None
            everywhere = np.ones(size_wh[::-1], bool)
            return Layout(everywhere, everywhere, "centroid" if yolo else "none", downstream_xy=downstream)

        return measure_frame(Frame.parse(data), self.model, layout_on)[1].in_system


def cut_by_site(model: Model, sites: Mapping[str, Geometry], location: str, data: bytes) -> Mask:
    """The site's own region and barrier rule, without the frame checks."""
    return measure_frame(Frame.parse(data), model, partial(lay_out, sites[location]))[1].in_system
