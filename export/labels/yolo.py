"""YOLO-seg: a file of class names, and a text file of polygons for each picture."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import yaml

from edge.arrays import SizeWH
from edge.capture.decode import read_picture
from edge.capture.files import list_files
from edge.errors import UserError
from export.labels.sample import Sample, Shape, Skipped, measure_picture, naming, polygon_shape, read_text

CLASS_LIST = "classes.txt"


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


def yolo_sets(root: Path, files: Sequence[Path]) -> dict[Path, dict[int, str]]:
    """The folder of each data set that `files` name the classes of, and those classes. YAML outranks a plain list."""
    sets: dict[Path, dict[int, str]] = {}
    from_yaml: list[Path] = []
    for path in sorted(files, key=lambda path: path.name == CLASS_LIST):
        folder = path.parent
        if path.name == CLASS_LIST:
            parts = folder.relative_to(root).parts
            folder = root.joinpath(*parts[: parts.index("labels")]) if "labels" in parts else folder
            if any(folder.is_relative_to(other) or other.is_relative_to(folder) for other in from_yaml):
                continue
        with naming(path):
            classes = yolo_classes(path)
        if classes and sets.setdefault(folder, classes) != classes:
            raise UserError(f"{path} names other classes than another file in {folder} does; keep one of them")
        if classes and path.name != CLASS_LIST:
            from_yaml.append(folder)
    return sets


def read_yolo(folder: Path, classes: dict[int, str], pictures: Sequence[Path]) -> Iterator[Sample]:
    """A picture with no label file has no trash: CVAT writes none for such a frame."""
    labels = {path for path in list_files(folder, [".txt"]) if "labels" in path.relative_to(folder).parts}
    labels = {path for path in labels if path.name != CLASS_LIST}
    labelled_folders = {path.parent for path in labels}
    paired = {picture: _label_file(folder, picture) for picture in pictures if picture.is_relative_to(folder)}
    if orphans := sorted(labels - set(paired.values())):
        raise UserError(f"{orphans[0]} labels a picture that is missing from the images folder")
    for picture, path in paired.items():
        if path.exists():
            yield _sample(picture, path, classes, read_text(path))
        elif "images" in picture.relative_to(folder).parts and path.parent in labelled_folders:
            yield _sample(picture, path, classes, "")


def _label_file(folder: Path, picture: Path) -> Path:
    parts = ("labels" if part == "images" else part for part in picture.relative_to(folder).parts)
    return folder.joinpath(*parts).with_suffix(".txt")


def _sample(picture: Path, path: Path, classes: dict[int, str], text: str) -> Sample:
    size_wh = measure_picture(picture, read_picture(picture), path)
    labels = []
    for number, line in enumerate(text.splitlines(), 1):
        try:
            labels += [_label(line.split(), classes, size_wh)] if line.strip() else []
        except ValueError as error:
            raise UserError(f"{path}, line {number}: {error}") from None
    return Sample.of(picture, size_wh, path, labels)


def _label(fields: Sequence[str], classes: dict[int, str], size_wh: SizeWH) -> Shape | Skipped:
    number, *coordinates = map(float, fields)
    if number not in classes:
        raise ValueError(f"class {fields[0]} is not among the names")
    name = classes[int(number)]
    if len(coordinates) == 4:
        return Skipped(name, "box")
    if not coordinates or len(coordinates) % 2:
        raise ValueError("a class is followed by x and y in pairs")
    return polygon_shape(name, [np.reshape(coordinates, (-1, 2)) * size_wh], size_wh)
