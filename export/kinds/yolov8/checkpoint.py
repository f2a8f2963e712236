"""An Ultralytics checkpoint, loaded without running any code from it, and its own predictions."""

import shutil
import tempfile
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np
import torch
from ultralytics import YOLO

from edge.arrays import Array, Mask, Rect
from edge.errors import UserError
from edge.segment.classes import Role
from edge.segment.result import Segmentation

MAX_INSTANCES = 3000
"""Ultralytics stops at 300 by default. We count every instance, so the comparison must too."""
_SAVE_AGAIN = "python -c \"import torch; torch.save(torch.load('best.pt', 'cpu', weights_only=False), 'plain.pt')\""
_PICKLE_BYTES = 10**7
"""A checkpoint's pickle holds no weights, and is far smaller than this."""


def load_checkpoint(path: Path) -> Any:
    if not path.is_file():
        raise UserError(f"there is no checkpoint at {path}")
    try:
        # A copy, because Ultralytics goes by the name: its suffix, and whether it sounds like a download.
        with tempfile.TemporaryDirectory() as folder, hushed():
            yolo = YOLO(shutil.copyfile(path, Path(folder, "checkpoint.pt")))
    except Exception as error:
        if _saved_with_dill(path):
            raise UserError(
                f"{path} was saved with dill, as older Ultralytics did if dill was installed, so it cannot be loaded "
                f"safely. If you trust it, save it again where it was trained, and use plain.pt: {_SAVE_AGAIN}"
            ) from None
        if "outside the supported" in str(error):
            raise UserError(
                f"{path} is refused: it is not a checkpoint, or it holds code that loading would run"
            ) from None
        raise UserError(f"{path} is not an Ultralytics checkpoint, or is damaged ({type(error).__name__})") from None
    if yolo.task != "segment":
        raise UserError(f"{path} is a {yolo.task} model. Area needs a segmentation model, such as yolov8n-seg")
    head = yolo.model.model[-1]
    if head.cv2 is None:
        raise UserError(f"{path} was fused, and kept only its end-to-end head; use the checkpoint that training wrote")
    head.end2end = False  # YOLO26 has both heads. We run the one that is followed by suppression.
    return yolo


def _saved_with_dill(path: Path) -> bool:
    with suppress(zipfile.BadZipFile, StopIteration), zipfile.ZipFile(path) as archive:
        name = next(name for name in archive.namelist() if name.endswith("/data.pkl"))
        with archive.open(name) as pickled:
            return b"dill._dill" in pickled.read(_PICKLE_BYTES)
    return False


def class_names(yolo: Any) -> list[str]:
    return [str(yolo.names[index]) for index in range(len(yolo.names))]


def training_arguments(yolo: Any) -> dict[str, Any]:
    return dict((yolo.ckpt or {}).get("train_args") or {})


def predict(
    yolo: Any, image_bgr: Array, roles: list[Role | None], grid_wh: tuple[int, int], **options: Any
) -> Segmentation:
    """Ultralytics' trash and barrier masks, with its padding cut off."""
    wanted = [index for index, role in enumerate(roles) if role in ("trash", "barrier")]
    result = yolo.predict(image_bgr, classes=wanted, max_det=MAX_INSTANCES, verbose=False, **options)[0]

    def united(role: Role) -> Mask:
        chosen = [i for i, label in enumerate(result.boxes.cls.tolist()) if roles[int(label)] == role]
        if not chosen:
            return np.zeros(grid_wh[::-1], bool)
        mask = result.masks.data[chosen].to(torch.uint8).amax(0).cpu().numpy().view(bool)
        left, top = (mask.shape[1] - grid_wh[0]) // 2, (mask.shape[0] - grid_wh[1]) // 2
        return np.ascontiguousarray(mask[Rect(0, 0, *grid_wh).moved(left, top).slices])

    return Segmentation(united("trash"), united("barrier") if "barrier" in roles else None)


@contextmanager
def hushed() -> Iterator[None]:
    """Our stdout is for results."""
    with redirect_stdout(StringIO()), warnings.catch_warnings(action="ignore"):
        yield
