"""TensorRT's settings, and the engines that it builds and keeps."""

import hashlib
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from edge.segment import gpu

_LEAST_SIDE = 32


def options(digest: str, name: str, largest: tuple[int, ...] | None, runtime_version: str) -> dict[str, Any]:
    """For the graph `name` of a model. `largest` is the biggest (1, H, W, C) or (1, 3, H, W) that it will get."""
    # TensorRT keys its engines by node names, so other weights under the same names would reuse one.
    key = (name, runtime_version, gpu.tensorrt_version(), gpu.find_gpu(), largest)
    precision = name.partition("/")[0]
    folder = _engines_of(digest) / precision / hashlib.sha256(repr(key).encode()).hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    found = {
        "trt_fp16_enable": precision == "fp16",
        "trt_engine_cache_enable": True,
        "trt_engine_cache_path": str(folder),
        "trt_timing_cache_enable": True,
        "trt_timing_cache_path": str(folder),
    }
    if largest:  # One engine for every crop: a shape outside the profile would rebuild it in mid-run.
        for bound, shape in _profile(largest).items():
            found[f"trt_profile_{bound}_shapes"] = f"images:{'x'.join(map(str, shape))}"
    return found


def _profile(largest: tuple[int, ...]) -> dict[str, tuple[int, ...]]:
    """The least, the usual and the largest shape. A usual crop has the frame's width, and about half its height."""
    axis = 2 if largest[1] == 3 else 1
    height, width = largest[axis : axis + 2]
    sizes = {
        "min": (_LEAST_SIDE, _LEAST_SIDE),
        "opt": (max(_LEAST_SIDE, height // 64 * 32), width),
        "max": (height, width),
    }
    return {bound: (*largest[:axis], *size, *largest[axis + 2 :]) for bound, size in sizes.items()}


def forget(digest: str, precision: str) -> None:
    """An engine that a power cut left half written would otherwise fail at every start. Other variants keep theirs."""
    shutil.rmtree(_engines_of(digest) / precision, ignore_errors=True)
    with suppress(OSError):
        _engines_of(digest).rmdir()


def _engines_of(digest: str) -> Path:
    return Path(os.environ.get("CACHE_DIRECTORY") or Path.home() / ".cache/interceptor", "tensorrt", digest[:16])
