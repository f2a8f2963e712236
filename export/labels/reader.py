"""Finding the labels under a path, whichever tool wrote them."""

import json
import logging
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from edge.capture.files import list_files, natural_order
from edge.errors import UserError
from edge.segment.classes import find_roles, name_words
from export.labels.coco import coco_classes, is_coco, read_coco
from export.labels.dataset import SPLIT_FOLDERS, Dataset, Part, Split
from export.labels.labelme import beside, is_labelme, read_labelme
from export.labels.masks import pictures_and_masks, read_masks
from export.labels.sample import Sample, naming, read_text
from export.labels.yolo import read_yolo, yolo_classes

log = logging.getLogger(__name__)

_RIPTSEG_LABELS = "annotations/all_annotations.json"
_RIPTSEG_SPLITS = "annotations/split_mapping.json"


class NoLabels(UserError):
    """The path holds no label file of any known format."""


def read_labels(path: Path, trash_class: str | None = None) -> Dataset:
    """`path` is a folder, or one COCO, LabelMe or YOLO `data.yaml` file."""
    path = path.resolve()
    root = path if path.is_dir() else path.parents[path.parent.name == "annotations"]
    if (root / "paper_dataset" / _RIPTSEG_LABELS).exists():  # Where the download unpacks to.
        root = path = root / "paper_dataset"
    riptseg = (root / _RIPTSEG_LABELS).exists() and (root / "images").is_dir()
    if path.is_file():
        files = [path]
    else:
        files = [root / _RIPTSEG_LABELS] if riptseg else list_files(root, [".json", ".yaml", ".yml"])
    pictures, masks = pictures_and_masks(root / "images" if riptseg else root)
    samples, declared = _read_files(files, pictures)
    if path.is_dir():
        # Some tools export masks as well as outlines. The outlines then count.
        outlined = {None, *(sample.path for sample in samples)} if samples else set()
        samples += read_masks(root, {mask: picture for mask, picture in masks.items() if picture not in outlined})
    if not samples:
        raise NoLabels(f"{path} holds no RIPTSeg, COCO, YOLO-seg or LabelMe labels, and no PNG masks")
    if unlabelled := len(set(pictures) - {sample.path for sample in samples}):
        log.info("%d pictures have no labels, and are left out", unlabelled)
    samples.sort(key=lambda sample: natural_order(str(sample.path)))
    used = [shape.label for sample in samples for shape in sample.shapes]
    names = list(dict.fromkeys([*declared, *used]))
    try:
        # Frames that all show an empty river name no class, and are labels none the less.
        parts = _parts(names, trash_class) if names else {}
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    if others := Counter(label for label in used if parts[label] == "other"):
        listed = ", ".join(f"{label[:40]!r} ({count})" for label, count in others.most_common(10))
        log.warning("these classes count as not trash, so check their spelling: %s", listed)
    dataset = Dataset(root, samples, parts, riptseg_layout=riptseg)
    return replace(dataset, splits=_listed_splits(dataset) or _folder_splits(dataset))


def read_json(path: Path) -> Any:
    with naming(path):
        return json.loads(read_text(path))


def _read_files(files: list[Path], pictures: list[Path]) -> tuple[list[Sample], list[str]]:
    by_name, samples = defaultdict(list), {}
    declared: list[str] = []
    for picture in pictures:
        by_name[picture.name].append(picture)
    for path in files:
        found: Any = []
        with naming(path):
            if path.suffix.lower() != ".json":
                if classes := yolo_classes(path):
                    declared += classes.values()
                    found = read_yolo(path.parent, classes, pictures)
            elif not (text := read_text(path)).strip():
                found = [read_labelme(path, {"shapes": []})] if beside(path) else []
            elif is_coco(document := json.loads(text)):
                declared += coco_classes(document).values()
                found = read_coco(path, document, by_name)
            elif is_labelme(document):
                found = [read_labelme(path, document)]
            for sample in found:
                if sample.path in samples:
                    raise UserError(f"{sample.path} is labelled a second time in {path}; name one label file")
                samples[sample.path] = sample
    return list(samples.values()), declared


def _parts(names: list[str], trash_class: str | None) -> dict[str, Part]:
    parts: dict[str, Part] = {}
    for name, role in zip(names, find_roles(names, trash_class), strict=True):
        outside = {"out", "outside", "downstream"}.intersection(name_words(name)) and not trash_class
        parts[name] = "other" if role is None else role if role != "trash" else "out" if outside else "in"
    return parts


def _listed_splits(dataset: Dataset) -> dict[str, Split]:
    """RIPTSeg lists each frame as its location's digit, "_", then its name."""
    path = dataset.root / _RIPTSEG_SPLITS
    if not path.exists():
        return {}
    known = {f"{dataset.location(s).removeprefix('loc')}_{s.name}": s for s in dataset.samples}

    def find(entries: list[str]) -> list[Sample]:
        if missing := [entry for entry in entries if entry not in known]:
            raise UserError(f"{path} lists {missing[0]}, which has no labels")
        return sorted((known[entry] for entry in entries), key=lambda sample: natural_order(str(sample.path)))

    with naming(path):
        return {name: Split(find(sides["train"]), find(sides["test"])) for name, sides in read_json(path).items()}


def _folder_splits(dataset: Dataset) -> dict[str, Split]:
    """Roboflow and CVAT put frames in folders such as `train` and `test`."""

    def folder(sample: Sample) -> str | None:
        names = (name.lower() for name in sample.path.parent.parts[len(dataset.root.parts) :])
        return next((name for name in names if name in SPLIT_FOLDERS), None)

    splits = {}
    for name in sorted(set(filter(None, map(folder, dataset.samples))) - {"train"}):
        train = [sample for sample in dataset.samples if folder(sample) not in (name, "test")]
        splits[name] = Split(train, [sample for sample in dataset.samples if folder(sample) == name])
    return splits
