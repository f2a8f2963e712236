"""LabelMe: one JSON file for each picture, which may hold the picture too."""

import base64
import io
import json
import os
from dataclasses import replace
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from PIL import Image

from edge.arrays import Rect, SizeWH
from edge.capture.decode import IMAGE_SUFFIXES, read_picture
from edge.errors import UserError
from export.labels.runs import Runs
from export.labels.sample import Sample, Shape, Skipped, measure_picture, polygon_shape, read_text

_WITHOUT_AREA = ("line", "linestrip", "point", "points")
_RECTANGLES = ("rectangle", "oriented_rectangle", "rotation")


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
        picture = path.with_suffix(named.suffix or ".jpg")
        embedded = partial(_embedded, path)
    data = base64.b64decode(document["imageData"]) if embedded else read_picture(picture)
    size_wh = measure_picture(picture, data, path, stated)
    return Sample.of(picture, size_wh, path, [_label(shape, size_wh) for shape in document["shapes"]], embedded)


def _embedded(path: Path) -> bytes:
    return base64.b64decode(json.loads(read_text(path))["imageData"])


def _label(shape: dict[str, Any], size_wh: SizeWH) -> Shape | Skipped:
    name = str(shape["label"])
    kind = shape.get("shape_type") or "polygon"
    points = np.array(shape["points"], np.float64)
    if kind in _WITHOUT_AREA:
        return Skipped(name, "line or point")
    if kind == "mask":
        return Shape(name, _mask(shape["mask"], *map(int, points[0]), size_wh=size_wh))
    if kind == "rectangle" and len(points) == 2:
        (x0, y0), (x1, y1) = points
        points = np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]])
    elif kind == "circle" and len(points) == 2:
        turns = np.linspace(0, 2 * np.pi, 90, endpoint=False)
        points = points[0] + np.linalg.norm(points[1] - points[0]) * np.c_[np.cos(turns), np.sin(turns)]
    elif kind not in ("polygon", "circle", *_RECTANGLES):
        raise ValueError(f"{name} is drawn as a {kind}, which is an unknown shape; draw it as a polygon")
    label = polygon_shape(name, [points], size_wh)
    return replace(label, is_rectangle=kind in _RECTANGLES) if isinstance(label, Shape) else label


def _mask(encoded: str, left: int, top: int, *, size_wh: SizeWH) -> Runs:
    mask = np.zeros(size_wh[::-1], bool)
    with Image.open(io.BytesIO(base64.b64decode(encoded)), formats=["PNG"]) as patch:
        if patch.width > size_wh[0] + 2 or patch.height > size_wh[1] + 2:
            raise ValueError("a mask is larger than its picture")
        box = Rect(left, top, left + patch.width, top + patch.height).within(Rect.whole(mask))
        if not box.empty:
            mask[box.slices] = np.asarray(patch.convert("L"))[box.moved(-left, -top).slices] > 0
    return Runs.from_mask(mask)
