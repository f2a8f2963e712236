"""From a checkpoint to a verified model file."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import cv2
import onnx
import torch
from onnx import TensorProto, helper

from edge.arrays import Mask, Rect, Rgb, cut_out, size_of
from edge.errors import UserError
from edge.measure.geometry import Geometry
from edge.segment.classes import TrashClass, find_roles
from edge.segment.kinds.yolov8 import CHANNELS_LAST, PADDING_GREY, SETTINGS, WANTED
from edge.segment.manifest import DEFAULT_MARGIN, Manifest, Training
from edge.segment.model import load_model
from edge.system.files import replacing
from export.graphs.convert import module_of, to_graph, to_half
from export.graphs.quantise import quantise
from export.kinds.yolov8.checkpoint import class_names, load_checkpoint, predict, training_arguments
from export.kinds.yolov8.lean import LeanYolo
from export.kinds.yolov8.plain import fused_network, plain_graph
from export.labels.frames import simulated_frames
from export.package import Draft
from export.verify import verifier as verify
from export.verify.margin import measure_margin

_PAPER_SIZE = 1280


class Converter:
    """One checkpoint, and the model files that can be made from it."""

    def __init__(
        self, checkpoint: Path, trash_class: TrashClass = None, size: int | None = None, *, infrared: bool = False
    ) -> None:
        self._yolo = yolo = load_checkpoint(checkpoint)
        arguments = training_arguments(yolo)
        stride = max(int(yolo.model.stride.max()), 32)
        trained_at = arguments.get("imgsz") or _PAPER_SIZE
        size = size or (max(trained_at) if isinstance(trained_at, list | tuple) else int(trained_at))
        split = re.search(r"split_\d+_\d+", f"{arguments.get('name')} {arguments.get('data')}")
        self.manifest = Manifest(
            kind="yolov8",
            classes=class_names(yolo),
            trash_class=_as_stored(trash_class),
            size=size + -size % stride,
            margin=DEFAULT_MARGIN,
            settings=SETTINGS | {"stride": stride},
            trained_on=Training(source=checkpoint.name, split=split and split[0], infrared=infrared),
        )
        self._keep_float = partial(_needs_float, head=len(yolo.model.model) - 1)
        try:
            self._roles = find_roles(self.manifest.classes, trash_class)
        except UserError as error:
            raise UserError(f"{checkpoint}: {error}") from None

    def write_plain(self, path: Path, images: Sequence[Rgb]) -> None:
        """An ordinary Ultralytics ONNX, for other tools as well as ours."""
        with replacing(path) as scratch:
            scratch.write_bytes(plain_graph(self._yolo, self.manifest.size, batches=True).SerializeToString())
            verify.against_source(load_model(scratch, "cpu"), self._reference, self._or_simulated(images))

    def convert(self, images: Sequence[Rgb], regions: Sequence[Geometry] = (), *, quick: bool = False) -> Draft:
        """`images` are at the model's scale. Without any, or if `quick`, there is only the full-precision variant."""
        plain = plain_graph(self._yolo, self.manifest.size)
        draft = Draft(self.manifest, {"fp32/model.onnx": _taking_bytes(plain).SerializeToString()})
        verifier = verify.Verifier(draft, self._or_simulated(images))
        if verifier.check_source(self._reference) and images and not quick:
            verifier.try_variant("fp16", lambda _: {"model": to_half(plain, self._keep_float)})
            verifier.try_variant("int8", self._int8)
            measure_margin(verifier, regions)
        verifier.add_probe()
        return draft

    def _or_simulated(self, images: Sequence[Rgb]) -> Sequence[Rgb]:
        return images or simulated_frames(self.manifest.size)

    def _reference(self, image: Rgb) -> Mask:
        bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
        return predict(self._yolo, bgr, self._roles, size_of(image), imgsz=self.manifest.size, device="cpu").trash

    def _int8(self, calibration: Sequence[Rgb]) -> dict[str, onnx.ModelProto]:
        stride = int(self.manifest.settings["stride"])
        padded = (cut_out(image, Rect.whole(image).snapped(stride), PADDING_GREY) for image in calibration)
        batches = [cv2.cvtColor(image, cv2.COLOR_RGB2RGBA)[None] for image in padded]
        with torch.no_grad():
            lean = LeanYolo(fused_network(self._yolo), SETTINGS["confidence"])
        axes = {"images": {1: "height", 2: "width"}, "found": {2: "anchors"}, CHANNELS_LAST: {1: "h", 2: "w"}}
        wanted = torch.ones(len(self._roles))
        graph = to_graph(
            lean, {"images": torch.from_numpy(batches[0]), WANTED: wanted}, ["found", CHANNELS_LAST, "covered"], axes
        )
        return {"model": quantise(graph, batches, self._keep_float, {WANTED: wanted.numpy()})}


def _as_stored(trash_class: TrashClass) -> str | list[str] | None:
    """One name is stored as text, which every release can read."""
    names = [trash_class] if isinstance(trash_class, str) else list(trash_class or ())
    return names if len(names) > 1 else next(iter(names), None)


def _taking_bytes(graph: onnx.ModelProto) -> onnx.ModelProto:
    """Take (1, H, W, 3) uint8, a quarter of the bytes to copy to a GPU. Edits the graph in place."""
    for node in graph.graph.node:
        node.input[:] = ["scaled" if name == "images" else name for name in node.input]
    steps = [
        helper.make_node("Cast", ["images"], ["floats"], "take/Cast", to=TensorProto.FLOAT),
        helper.make_node("Transpose", ["floats"], ["planes"], "take/Transpose", perm=[0, 3, 1, 2]),
        helper.make_node("Div", ["planes", "white"], ["scaled"], "take/Div"),
    ]
    for index, step in enumerate(steps):
        graph.graph.node.insert(index, step)
    graph.graph.initializer.append(helper.make_tensor("white", TensorProto.FLOAT, [], [255]))
    graph.graph.input[0].CopyFrom(helper.make_tensor_value_info("images", TensorProto.UINT8, [1, "height", "width", 3]))
    return graph


def _needs_float(node: onnx.NodeProto, head: int) -> bool:
    """The head's own arithmetic, which turns its branches into boxes and scores, and later YOLOs' attention."""
    return bool(re.fullmatch(rf"network\.model\.{head}(\.dfl.*|\.unquantised.*)?|.*\.attn", module_of(node)))
