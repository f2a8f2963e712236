"""YOLOv8 segmentation: Ultralytics' pre- and post-processing, in NumPy and OpenCV."""

import ast
import math
from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from edge.arrays import Array, Rect, Rgb, SizeWH, cut_out, fit, size_of
from edge.errors import UserError
from edge.segment.classes import Role, find_roles
from edge.segment.manifest import DEFAULT_MARGIN, Manifest
from edge.segment.result import Instance, Segmentation
from edge.segment.runtime import Runtime, Session

SETTINGS = {"confidence": 0.25, "iou": 0.7, "stride": 32}
CHANNELS_LAST = "prototypes_nhwc"
"""An output that only our INT8 graph has."""
WANTED = "wanted"
"""An input that only our INT8 graph has."""
PADDING_GREY = 114


class Yolov8:
    """Runs one of our YOLO model files, or a plain Ultralytics ONNX."""

    def __init__(self, runtime: Runtime) -> None:
        self._session = runtime.open("model", largest=_largest(runtime))
        self.manifest = runtime.archive.manifest or _describe_plain(self._session)
        self._roles = find_roles(self.manifest.classes, self.manifest.trash_class)
        self._settings = SETTINGS | self.manifest.settings
        self._input = self._session.inputs[0]
        self._static_wh = _static_wh(self._session)

    def grid_wh(self, frame_wh: SizeWH) -> SizeWH:
        return fit(frame_wh, self._static_wh or (self.manifest.size,) * 2)

    def segment(self, image: Rgb, window: Rect, *, water: bool = False) -> Segmentation:
        crop = self._crop(size_of(image), window)
        wanted = set(self._roles) & ({"trash", "barrier", "water"} if water else {"trash", "barrier"})
        inputs = {self._input.name: self._tensor(image, crop)}
        if len(self._session.inputs) > 1:
            inputs[WANTED] = np.array([role in wanted for role in self._roles], np.float32)
        predictions, prototypes, *part = self._session.run(**inputs)
        if self._session.outputs[1].name != CHANNELS_LAST:
            prototypes = prototypes.transpose(0, 2, 3, 1)
        covered = Rect(*map(int, part[0])).moved(crop.left, crop.top) if part else crop
        masks = {role: np.zeros(image.shape[:2], bool) for role in wanted}
        instances = []
        bounds = window.within(Rect.whole(image)).within(covered)
        for role, corners, weights in self._detections(predictions[0], wanted):
            rect = Rect(*map(math.ceil, corners)).moved(crop.left, crop.top).within(bounds)
            if rect.empty:
                continue
            mask = _logits(prototypes[0], weights, rect.moved(-covered.left, -covered.top), covered) > 0
            masks[role][rect.slices] |= mask
            if role == "trash" and mask.any():
                instances.append(Instance(rect, mask))
        return Segmentation(masks["trash"], masks.get("barrier"), masks.get("water"), instances)

    def best_trash_score(self, image: Rgb) -> float:
        crop = self._crop(size_of(image), Rect.whole(image))
        predictions, *_ = self._session.run(**{self._input.name: self._tensor(image, crop)})
        return float(max(predictions[0, 4 + label].max() for label, role in enumerate(self._roles) if role == "trash"))

    def _crop(self, size_wh: SizeWH, window: Rect) -> Rect:
        """The window, grown to the cells that the padded whole frame has, so that features line up."""
        stride = int(self._settings["stride"])
        padded = Rect(0, 0, *(self._static_wh or size_wh)).snapped(stride)
        left, top = (padded.right - size_wh[0]) // 2, (padded.bottom - size_wh[1]) // 2
        crop = padded if self._static_wh else window.moved(left, top).snapped(stride).within(padded)
        return crop.moved(-left, -top)

    def _tensor(self, image: Rgb, crop: Rect) -> Array:
        pixels = cut_out(image, crop, PADDING_GREY)
        if self._input.type == "tensor(uint8)":
            return (cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA) if self._input.shape[3] == 4 else pixels)[None]
        blob: Array = cv2.dnn.blobFromImage(pixels, 1 / 255)
        return blob.astype(np.float16) if self._input.type == "tensor(float16)" else blob

    def _detections(
        self, predictions: Array, wanted: set[Role | None]
    ) -> Iterator[tuple[Role | None, list[float], Array]]:
        """Role, corners and mask weights of what survives suppression. `predictions` is (4 + C + M, N)."""
        classes = len(self._roles)
        confidence = self._settings["confidence"]
        rows = predictions[:, predictions[4 : 4 + classes].max(0) > confidence].T.astype(np.float32)
        labels = rows[:, 4 : 4 + classes].argmax(1)
        for label in np.unique(labels):
            if self._roles[label] not in wanted:
                continue
            own = rows[labels == label]
            boxes = np.c_[own[:, :2] - own[:, 2:4] / 2, own[:, 2:4]].tolist()
            for index in cv2.dnn.NMSBoxes(boxes, own[:, 4 + label].tolist(), 0, self._settings["iou"]):
                x, y, width, height = boxes[index]
                yield self._roles[label], [x, y, x + width, y + height], own[index, 4 + classes :]


def _largest(runtime: Runtime) -> tuple[int, ...] | None:
    """The biggest input that it will get, which a GPU must know before it loads the graph. None if it is static."""
    if manifest := runtime.archive.manifest:
        return 1, manifest.size, manifest.size, 3
    if runtime.provider == "cpu":
        return None
    on_cpu = replace(runtime, provider="cpu").open("model")  # A plain ONNX tells its size only once it is loaded.
    manifest = _describe_plain(on_cpu)
    side = manifest.size + -manifest.size % int(manifest.settings["stride"])
    return None if _static_wh(on_cpu) else (1, 3, side, side)


def _logits(prototypes: Array, weights: Array, rect: Rect, covered: Rect) -> Array:
    """One instance's logits inside its box alone. `prototypes` is (h, w, M), over `covered`."""
    step = covered.size_wh[0] // prototypes.shape[1]
    outer = rect.grown(step).snapped(step).within(Rect(0, 0, *covered.size_wh))
    cells = prototypes[Rect(*(edge // step for edge in outer)).slices]
    logits: Array = cv2.resize(np.einsum("yxm,m->yx", cells, weights), outer.size_wh)
    return logits[rect.moved(-outer.left, -outer.top).slices]


def _static_wh(session: Session) -> SizeWH | None:
    entry = session.inputs[0]
    height, width = entry.shape[1:3] if entry.type == "tensor(uint8)" else entry.shape[2:]
    return (width, height) if isinstance(width, int) and isinstance(height, int) else None


def _describe_plain(session: Session) -> Manifest:
    """A manifest from the metadata that Ultralytics writes, whose values are Python literals."""
    metadata = session.metadata
    again = "export it again with `interceptor export CHECKPOINT -o MODEL`"
    if metadata.get("task") != "segment" or len(session.outputs) != 2:
        raise UserError(f"this ONNX is not an Ultralytics segmentation model; {again}")
    try:
        names, sizes = (ast.literal_eval(metadata[key]) for key in ("names", "imgsz"))
        arguments = ast.literal_eval(metadata.get("args", "{}"))
        manifest = Manifest(
            kind="yolov8",
            classes=[str(names[index]) for index in range(len(names))],
            size=max(sizes),
            margin=None if _static_wh(session) else DEFAULT_MARGIN,
            settings={"stride": int(metadata.get("stride", 32))},
        )
    except KeyError, ValueError, SyntaxError, TypeError, RecursionError:
        raise UserError(f"this ONNX lacks Ultralytics' class names or size; {again}") from None
    if arguments.get("nms") or metadata.get("end2end") == "True":
        raise UserError(f"this ONNX has suppression built in, which gives another layout; {again}")
    batch, channels = session.inputs[0].shape[:2]
    if channels != 3 or (isinstance(batch, int) and batch != 1):
        raise UserError(f"this ONNX does not take one colour picture at a time; {again}")
    return manifest
