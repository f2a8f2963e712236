"""LabelMe: one JSON file for each picture, which may hold the picture too."""

import base64
import io
import json
import os
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from PIL import Image

from edge.arrays import Rect, SizeWH
from edge.capture.decode import IMAGE_SUFFIXES, read_picture
from edge.errors import UserError
from export.labels.runs import Runs
from export.labels.sample import Sample, Shape, boxes_only, measure_picture, polygon, read_text


def is_labelme(document: Any) -> bool:
    return isinstance(document, dict) and "shapes" in document


def beside(path: Path) -> Path | None:
    """The picture that shares a label file's name."""
    names = (path.with_suffix(case(suffix)) for suffix in sorted(IMAGE_SUFFIXES) for case in (str, str.upper))
    return next((picture for picture in names if picture.is_file()), None)


def read_labelme(path: Path, document: dict[str, Any]) -> Sample:
    named = PureWindowsPath(document.get("imagePath") or "")
    stated = (document.get("imageWidth"), document.get("imageHeight"))
    # Files get renamed in pairs and moved between machines, so the twin comes before the recorded path.
    elsewhere = (Path(os.path.normpath(path.parent.joinpath(*named.parts))), path.parent / named.name)
    picture = beside(path) or next((place for place in elsewhere if place.is_file()), None)
    embedded = None
    if picture is None:
        if not document.get("imageData"):
            raise UserError(f"{path} labels {named.name or 'a picture'}, but that picture is missing")
        picture, embedded = path.with_suffix(named.suffix or ".jpg"), partial(_embedded, path)
    data = base64.b64decode(document["imageData"]) if embedded else read_picture(picture)
    size_wh = measure_picture(picture, data, path, stated)
    shapes = document["shapes"]
    if shapes and all(shape.get("shape_type") == "rectangle" for shape in shapes):
        raise boxes_only(path)
    return Sample(picture, size_wh, [Shape(str(s["label"]), _outline(s, size_wh)) for s in shapes], embedded)


def _embedded(path: Path) -> bytes:
    return base64.b64decode(json.loads(read_text(path))["imageData"])


def _outline(shape: dict[str, Any], size_wh: SizeWH) -> Any:
    kind, points = shape.get("shape_type") or "polygon", np.array(shape["points"], np.float64)
    if kind == "mask":
        return _mask(shape["mask"], *map(int, points[0]), size_wh=size_wh)
    if kind == "rectangle" and len(points) == 2:
        points = np.array([points[0], [points[1, 0], points[0, 1]], points[1], [points[0, 0], points[1, 1]]])
    elif kind == "circle":
        turns = np.linspace(0, 2 * np.pi, 90, endpoint=False)
        points = points[0] + np.linalg.norm(points[1] - points[0]) * np.c_[np.cos(turns), np.sin(turns)]
    elif kind not in ("polygon", "rectangle", "oriented_rectangle"):
        raise ValueError(f"the {kind} labelled {shape['label']} has no area; draw it as a polygon")
    return (polygon(points, size_wh),)


def _mask(encoded: str, left: int, top: int, *, size_wh: SizeWH) -> Runs:
    mask = np.zeros(size_wh[::-1], bool)
    with Image.open(io.BytesIO(base64.b64decode(encoded)), formats=["PNG"]) as patch:
        if patch.width > size_wh[0] + 2 or patch.height > size_wh[1] + 2:
            raise ValueError("a mask is larger than its picture")
        box = Rect(left, top, left + patch.width, top + patch.height).within(Rect.whole(mask))
        if not box.empty:
            mask[box.slices] = np.asarray(patch.convert("L"))[box.moved(-left, -top).slices] > 0
    return Runs.from_mask(mask)
