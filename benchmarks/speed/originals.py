"""The torch and scikit-learn models that the other kinds were exported from, as peers."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import cv2
import joblib
import numpy as np

from benchmarks.speed.runner import Contender
from edge.arrays import Mask, Rect, size_of
from edge.errors import UserError
from edge.measure.coverage import measure
from edge.measure.geometry import Geometry
from edge.measure.layout import lay_out
from edge.segment.archive import open_archive
from edge.segment.result import Segmentation
from edge.segment.runtime import Runtime, Session
from export.labels.dataset import Dataset


class Original:
    """The same prompts, scale, crop and barrier rule as ours, around the source library's own inference."""

    def __init__(self, model: Path, sites: Mapping[str, Geometry], threads: int, forest: Any = None) -> None:
        runtime = _WithoutGraphs(open_archive(model), "fp32", "cpu")
        self._sites = sites
        self._forest = forest
        kind = runtime.manifest.kind
        source = runtime.manifest.trained_on.source
        self._segmenter: Any
        if kind == "forest":
            from edge.segment.kinds.forest import Forest

            forest.n_jobs = threads
            self._segmenter = Forest(runtime)
            return
        import torch

        device = "cuda" if torch.cuda.is_available() else "cpu"
        if kind == "seggpt":
            from export.kinds.foundation.seggpt import TorchSegGpt, load_seggpt

            self._segmenter = TorchSegGpt(runtime, load_seggpt(source).to(device))
        else:
            from edge.segment.kinds.persam import PerSam
            from export.kinds.foundation.sam import TorchSam

            sam = TorchSam(source)
            sam.model.to(device)
            self._segmenter = PerSam(runtime, sam)

    def __call__(self, location: str, data: bytes) -> Mask:
        frame = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_RGB)
        assert frame is not None
        image = cv2.resize(frame, self._segmenter.grid_wh(size_of(frame)), interpolation=cv2.INTER_AREA)
        layout = lay_out(self._sites[location], size_of(image))
        if self._forest is None:
            found = self._segmenter.segment(image, Rect.whole(image))
        else:
            labels = np.full(image.shape[:2], -1, np.int8)
            with joblib.parallel_config("threading"):  # Its default gives a child process only one core.
                labels[layout.region] = self._forest.predict(image[layout.region])
            found = Segmentation((labels == 0) | (labels == 1), labels == 3)
        return measure(found, layout, size_of(frame)).in_system


class _WithoutGraphs(Runtime):
    """So that the peer pays neither time nor memory for our graphs, but for the small one that matches prompts."""

    def open(self, role: str, *, largest: tuple[int, ...] | None = None) -> Session:
        return super().open(role) if role == "matcher" else Session.__new__(Session)


def original_of(model: Path, dataset: Dataset, sites: Mapping[str, Geometry]) -> list[Contender]:
    """A forest's file holds no pickle, so its original is grown again from the same frames and seed."""
    manifest = open_archive(model).manifest
    arguments: dict[str, Any] = {"model": model, "sites": sites}
    if manifest is None or manifest.kind in ("yolov8", "dense"):
        return []
    library = "scikit-learn" if manifest.kind == "forest" else "torch"
    if manifest.kind == "forest":
        from export.kinds.forest import fit_forest

        samples = [sample for sample in dataset.samples if sample.digest in manifest.trained_on.frames]
        if len(samples) < len(manifest.trained_on.frames):
            raise UserError(f"{model} learned from frames that are not in this data, so its original cannot be grown")
        arguments["forest"] = fit_forest(dataset, samples, manifest.size, int(manifest.settings["seed"]))
    return [
        Contender(f"{model.name} in {library}", f"{__name__}:{Original.__name__}", arguments, original_of=model.name)
    ]
