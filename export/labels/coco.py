"""COCO instances, as polygons or run lengths: RIPTSeg, and exports from CVAT and Roboflow."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

from edge.arrays import SizeWH
from edge.capture.decode import read_picture
from edge.errors import UserError
from export.labels.runs import Runs
from export.labels.sample import Sample, Shape, Skipped, measure_picture, polygon_shape


def is_coco(document: Any) -> bool:
    return isinstance(document, dict) and {"images", "annotations"} <= document.keys()


def coco_classes(document: dict[str, Any]) -> dict[Any, str]:
    return {category["id"]: str(category["name"]) for category in document["categories"]}


def read_coco(path: Path, document: dict[str, Any], pictures: Mapping[str, list[Path]]) -> Iterator[Sample]:
    """`pictures` lists every picture in the data set, by file name."""
    classes = coco_classes(document)
    by_image = defaultdict(list)
    for annotation in document["annotations"]:
        by_image[annotation["image_id"]].append(annotation)
    if strays := by_image.keys() - {image["id"] for image in document["images"]}:
        raise ValueError(f"an annotation is for image {strays.pop()!r}, which it does not list")
    for image in document["images"]:
        picture = _locate(image["file_name"], path, pictures)
        size_wh = measure_picture(picture, read_picture(picture), path, (image.get("width"), image.get("height")))
        labels = [
            _label(classes[annotation["category_id"]], annotation.get("segmentation"), size_wh)
            for annotation in by_image.get(image["id"], [])
        ]
        yield Sample.of(picture, size_wh, path, labels)


def _label(name: str, segmentation: Any, size_wh: SizeWH) -> Shape | Skipped:
    if not segmentation or segmentation == [[]]:
        return Skipped(name, "box")
    if not isinstance(segmentation, dict):
        is_nested = isinstance(segmentation[0], list)  # Some converters leave out the list round a single polygon.
        return polygon_shape(name, segmentation if is_nested else [segmentation], size_wh)
    if tuple(segmentation["size"]) != size_wh[::-1]:
        raise ValueError(f"a mask of size {segmentation['size']} is on a {size_wh[0]}x{size_wh[1]} picture")
    return Shape(name, Runs.from_rle(segmentation))


def _locate(file_name: str, label_file: Path, pictures: Mapping[str, list[Path]]) -> Path:
    parts = PureWindowsPath(file_name).parts  # Takes either kind of slash.
    candidates = pictures.get(parts[-1], [])
    if not candidates:
        raise UserError(f"{label_file} labels {file_name}, but that picture is missing")
    subset = label_file.stem.removeprefix("instances_")  # CVAT keeps a subset's pictures in images/SUBSET.
    for fits in (
        lambda picture: picture.parts[-len(parts) :] == parts,
        lambda picture: picture.is_relative_to(label_file.parent),
        lambda picture: picture.is_relative_to(label_file.parent.parent),
        lambda picture: subset in picture.parts,
        lambda picture: picture == label_file.parent.joinpath(*parts),
    ):
        candidates = list(filter(fits, candidates)) or candidates
    if len(candidates) > 1:
        raise UserError(f"{label_file} labels {file_name}, which could be {candidates[0]} or {candidates[1]}")
    return candidates[0]
