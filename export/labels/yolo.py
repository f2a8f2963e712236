"""YOLO-seg: a YAML file of class names, and a text file of polygons for each picture."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import yaml

from edge.capture.decode import read_picture
from edge.capture.files import list_files
from edge.errors import UserError
from export.labels.sample import Sample, Shape, boxes_only, measure_picture, polygon, read_text


def yolo_classes(path: Path) -> dict[int, str] | None:
    """From a list of names, one a line, or from YAML. None for a YAML file that does not describe a data set."""
    if path.suffix.lower() == ".txt":
        return dict(enumerate(line.strip() for line in read_text(path).strip().splitlines()))
    try:
        document = yaml.load(read_text(path), yaml.BaseLoader)  # All text, so that a class can be named "no".
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from None
    names = document.get("names") if isinstance(document, dict) else None
    if not isinstance(names, dict | list):
        return None
    classes = {int(key): name for key, name in (names.items() if isinstance(names, dict) else enumerate(names))}
    if not all(isinstance(name, str) for name in classes.values()):
        raise ValueError("each class name must be text")
    return classes


def read_yolo(folder: Path, classes: dict[int, str], pictures: Sequence[Path]) -> Iterator[Sample]:
    """A picture with no label file has no trash: CVAT writes none for such a frame."""
    labels = {path for path in list_files(folder, [".txt"]) if "labels" in path.relative_to(folder).parts}
    paired = {picture: _label_file(folder, picture) for picture in pictures if picture.is_relative_to(folder)}
    if orphans := sorted(path for path in labels - set(paired.values()) if path.name != "classes.txt"):
        raise UserError(f"{orphans[0]} labels a picture that is missing from the images folder")
    for picture, path in paired.items():
        if path.exists():
            yield _sample(picture, path, classes, read_text(path))
        elif "images" in picture.relative_to(folder).parts and any(path.parent.glob("*.txt")):
            yield _sample(picture, path, classes, "")


def _label_file(folder: Path, picture: Path) -> Path:
    parts = ("labels" if part == "images" else part for part in picture.relative_to(folder).parts)
    return folder.joinpath(*parts).with_suffix(".txt")


def _sample(picture: Path, path: Path, classes: dict[int, str], text: str) -> Sample:
    size_wh, shapes = measure_picture(picture, read_picture(picture), path), []
    for number, line in enumerate(text.splitlines(), 1):
        if not (fields := line.split()):
            continue
        if len(fields) == 5:
            raise boxes_only(path)
        try:
            if float(fields[0]) not in classes:
                raise ValueError(f"class {fields[0]} is not among the names")
            if len(fields) % 2 == 0:
                raise ValueError("a class is followed by x and y in pairs")
            points = np.array(fields[1:], np.float64).reshape(-1, 2) * size_wh
            shapes.append(Shape(classes[int(float(fields[0]))], (polygon(points, size_wh),)))
        except ValueError as error:
            raise UserError(f"{path}, line {number}: {error}") from None
    return Sample(picture, size_wh, shapes)
