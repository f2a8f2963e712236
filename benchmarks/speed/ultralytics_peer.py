"""Ultralytics on the same weights, at its best: equal threads, no padding to a square, and no water masks."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from queue import SimpleQueue
from typing import Any
from unittest import mock

import export  # noqa: F401  Switches off analytics before Ultralytics loads.
from edge.system.parallel import map_in_order

# isort: split
import cv2
import numpy as np
import torch
import yaml
from torch.jit._freeze import freeze
from torch.jit._trace import trace
from ultralytics import YOLO

from benchmarks.speed.runner import Contender
from edge.arrays import Mask, Rect, Rgb, SizeWH, fit, size_of
from edge.capture.decode import encode_jpeg
from edge.measure.coverage import measure
from edge.measure.geometry import Geometry
from edge.measure.layout import lay_out
from edge.segment.classes import Role, find_roles
from edge.segment.manifest import Manifest
from export.kinds.yolov8.checkpoint import hushed, load_checkpoint, predict

# OpenVINO and NNCF report their use unless this package is missing.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]


class UltralyticsPeer:
    """Its masks go through our barrier rule, so that only the segmentation differs.

    For `many` frames it is given what we give ourselves, which it does not do by itself: a frame to each thread.
    """

    def __init__(
        self,
        weights: Path,
        size_wh: SizeWH,
        roles: list[Role | None],
        sites: Mapping[str, Geometry],
        threads: int,
        many: bool = False,
    ) -> None:
        self._size_wh = size_wh
        self._roles = roles
        self._sites = sites
        self._workers = threads if many else 1
        self._threads = 1 if many else threads
        self._idle: SimpleQueue[Any] = SimpleQueue()  # One model cannot be shared between threads.
        for _ in range(self._workers):
            self._idle.put(load_checkpoint(weights) if weights.suffix == ".pt" else YOLO(weights, task="segment"))

    def __call__(self, location: str, data: bytes) -> Mask:
        torch.set_num_threads(self._threads)  # Its first prediction takes one core away.
        image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
        yolo = self._idle.get()
        assert image is not None
        grid_wh = fit(size_of(image), self._size_wh)
        found = predict(yolo, image, self._roles, grid_wh, imgsz=self._size_wh[::-1])
        self._idle.put(yolo)
        return measure(found, lay_out(self._sites[location], grid_wh), size_of(image)).in_system

    def many(self, location: str, pictures: Iterable[bytes]) -> Iterator[Mask]:
        return map_in_order(lambda data, _: self(location, data), pictures, self._workers)


def export_as(yolo: Any, folder: Path, **options: Any) -> Path:
    """Run Ultralytics' own exporter, which writes beside wherever it believes the checkpoint to be."""
    yolo.model.pt_path = str(folder / "model.pt")
    # Its OpenVINO exporter calls these by names that torch 2.16 has dropped.
    with hushed(), mock.patch.multiple(torch.jit, create=True, trace=trace, freeze=freeze):
        return Path(yolo.export(**{"device": "cpu", **options}))


def ultralytics_contenders(
    checkpoint: Path, manifest: Manifest, images: Sequence[Rgb], sites: Mapping[str, Geometry], folder: Path
) -> list[Contender]:
    """`images` are at the model's scale, and calibrate INT8."""
    size_wh = Rect(0, 0, *np.max([size_of(image) for image in images], axis=0).tolist()).snapped(32).size_wh
    (folder / "images").mkdir()
    for index, image in enumerate(images):
        (folder / f"images/{index}.jpg").write_bytes(encode_jpeg(image, 95))
    data = folder / "calibration.yaml"
    data.write_text(
        yaml.safe_dump({"path": str(folder), "train": "images", "val": "images", "names": manifest.classes})
    )

    def exported(**options: object) -> Path:
        return export_as(load_checkpoint(checkpoint), folder, imgsz=size_wh[::-1], **options)

    weights = {"Ultralytics .pt": checkpoint, "Ultralytics ONNX": exported(format="onnx")}
    if torch.cuda.is_available():
        weights["Ultralytics TensorRT FP16"] = exported(format="engine", quantize=16, device=0)
    else:
        weights["Ultralytics OpenVINO INT8"] = exported(format="openvino", quantize=8, data=str(data))
    shared = {"size_wh": size_wh, "roles": find_roles(manifest.classes, manifest.trash_class), "sites": sites}
    factory = f"{__name__}:{UltralyticsPeer.__name__}"
    return [Contender(name, factory, {"weights": path, **shared}, takes_many=True) for name, path in weights.items()]
