"""Loading a model: the fastest provider and variant that give the probe's answer on this machine."""

import importlib
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from edge.arrays import Array, Rect, Rgb, iou
from edge.errors import UserError
from edge.segment import tensorrt
from edge.segment.archive import PROBE_IMAGE, PROBE_TRASH, Archive, open_archive
from edge.segment.blindness import responds_to_litter
from edge.segment.gpu import find_gpu
from edge.segment.manifest import Precision
from edge.segment.result import Segmentation, Segmenter
from edge.segment.runtime import PROVIDERS, InferenceError, Provider, Runtime, WrongAnswer, default_threads, unavailable

KINDS = {
    "yolov8": "edge.segment.kinds.yolov8:Yolov8",
    "dense": "edge.segment.kinds.dense:Dense",
    "persam": "edge.segment.kinds.persam:PerSam",
    "persam-f": "edge.segment.kinds.persam:PerSam",
    "seggpt": "edge.segment.kinds.seggpt:SegGpt",
    "forest": "edge.segment.kinds.forest:Forest",
}
CPU_ONLY = {"forest"}
"""Kinds whose operators ONNX Runtime has for no other provider."""
_HEAVY = {"persam", "persam-f", "seggpt"}
"""Kinds of which one frame keeps every core busy, and takes gigabytes."""
PROBE_IOU = 0.8
"""Export keeps a probe only if each enabled variant scores well above this where it was built."""


@dataclass(frozen=True)
class Model:
    segmenter: Segmenter
    name: str
    variant: Precision
    device: Provider
    margin: int | None
    warnings: tuple[str, ...] = ()
    workers: int = 1
    """How many frames it should be given at once."""
    appearances: tuple[Array, ...] = field(default=(), compare=False)
    """Of its training frames, if its file has them."""
    has_probe: bool = False

    def segment(self, image: Rgb, focus: Rect | None = None, *, water: bool = False) -> Segmentation:
        """Segment `focus` and a margin around it, or else the whole image."""
        window = Rect.whole(image)
        if focus is not None and self.margin is not None:
            window = focus.grown(self.margin).within(window)
        return self.segmenter.segment(image, window, water=water)

    def finds_trash(self) -> bool:
        """In any picture at all. A probe has shown that it does. Otherwise it is tried on drawn litter."""
        return self.has_probe or responds_to_litter(self.segmenter)


def load_model(
    path: Path,
    device: Provider | Literal["auto"] = "auto",
    variant: Precision | Literal["auto"] = "auto",
    threads: int | None = None,
    *,
    many: bool = False,
    cache: Path | None = None,
) -> Model:
    """For `many` frames, each thread takes a frame of its own, which wastes less than sharing one."""
    try:
        archive = open_archive(path)
        if not many or (archive.manifest and archive.manifest.kind in _HEAVY):
            return _best(archive, device, variant, threads, cache)
        return replace(_best(archive, device, variant, 1, cache), workers=threads or default_threads())
    except UserError as error:
        raise UserError(f"model {_printable(path)}: {error}") from None


def _printable(path: Path) -> str:
    """A path that names no file may be a mistyped URL with a token in it."""
    if path.exists():
        return str(path)
    return path.name if re.fullmatch(r"[\w .-]+\.(model|onnx|pt)", path.name) else "path"


def start(runtime: Runtime) -> Model:
    """Exactly this variant on this provider, without the probe."""
    kind = runtime.archive.manifest.kind if runtime.archive.manifest else "yolov8"
    if kind not in KINDS:
        raise UserError(f"its kind, {kind[:40]}, is unknown to this release; upgrade the box")
    module, _, name = KINDS[kind].partition(":")
    segmenter: Segmenter = getattr(importlib.import_module(module), name)(runtime)
    archive = runtime.archive
    return Model(
        segmenter,
        name=f"{kind}-{archive.digest[:12]}",
        variant="int8" if archive.is_quantised_plain else runtime.precision,
        device=runtime.provider,
        margin=segmenter.manifest.margin,
        appearances=archive.appearances(),
        has_probe=PROBE_IMAGE in archive.members,
    )


def _best(
    archive: Archive, device: Provider | Literal["auto"], variant: str, threads: int | None, cache: Path | None
) -> Model:
    problems: list[str] = []
    if archive.manifest and archive.manifest.kind in CPU_ONLY:
        if device not in ("auto", "cpu"):
            raise UserError(f'a {archive.manifest.kind} runs only on a CPU; set device = "auto"')
        device = "cpu"
    for provider in PROVIDERS if device == "auto" else [device]:
        if reason := unavailable(provider):
            if device != "auto":
                raise UserError(f'device = "{device}" cannot be used: {reason}')
            if provider == "cuda" and find_gpu():
                problems.append(f"the GPU is unused: {reason}")
            continue
        for precision in _precisions(archive, provider, variant):
            try:
                model = start(Runtime(archive, precision, provider, threads, cache))
                _probe(model, archive)
            except (InferenceError, OSError) as error:
                problems.append(f"{precision} on {provider} is skipped: {error}")
                if provider == "tensorrt" and not isinstance(error, WrongAnswer):
                    tensorrt.forget(archive.digest, precision)
            except (KeyError, ValueError, IndexError, MemoryError, cv2.error) as error:
                raise UserError(f"its contents do not fit its manifest ({error!r})") from None
            else:
                return replace(model, warnings=tuple(problems))
    raise UserError("; ".join(problems))


def _precisions(archive: Archive, provider: Provider, wanted: str) -> list[Precision]:
    variants = archive.manifest.variants if archive.manifest else {}
    enabled: list[Precision] = [name for name in variants if variants[name].enabled and name != "fp32"]
    enabled.append("fp32")
    if wanted == "auto":
        return [name for name in enabled if name in ("fp32", "int8" if provider == "cpu" else "fp16")]
    if wanted not in enabled:
        raise UserError(f"it has no enabled {wanted} variant, only {', '.join(enabled)}")
    return [name for name in enabled if name == wanted]


def _probe(model: Model, archive: Archive) -> None:
    """Also the warm-up run, which is when a provider shows whether it works."""
    if PROBE_IMAGE not in archive.members:
        model.segment(np.full((64, 64, 3), 114, np.uint8))
        return
    score = iou(model.segment(archive.array(PROBE_IMAGE)).trash, archive.array(PROBE_TRASH))
    if score < PROBE_IOU:
        raise WrongAnswer(f"it fails the model's probe (IoU {score:.2f}, under {PROBE_IOU})")
