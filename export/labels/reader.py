"""Finding the labels under a path, whichever tool wrote them."""

import json
import logging
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from edge.capture.files import list_files, natural_order
from edge.errors import UserError
from edge.segment.classes import TrashClass, find_roles, name_words
from export.labels.coco import coco_classes, is_coco, read_coco
from export.labels.dataset import SPLIT_FOLDERS, TRASH, Dataset, Part, Split
from export.labels.labelme import beside, is_labelme, read_labelme
from export.labels.masks import pictures_and_masks, read_masks
from export.labels.sample import Sample, naming, read_text
from export.labels.skipped import refuse_only_boxes, usable
from export.labels.yolo import CLASS_LIST, read_yolo, yolo_sets

log = logging.getLogger(__name__)

_RIPTSEG_LABELS = "annotations/all_annotations.json"
_RIPTSEG_SPLITS = "annotations/split_mapping.json"
_OUTSIDE = {"out", "outside", "downstream"}


class NoLabels(UserError):
    """The path holds no label file of any known format."""


def read_labels(path: Path, trash_class: TrashClass = None) -> Dataset:
    """`path` is a folder, or one COCO, LabelMe, `data.yaml` or `classes.txt` file."""
    path = path.resolve()
    root = path if path.is_dir() else path.parent
    if path.is_file() and (root.name == "annotations" or (root.name, path.name) == ("labels", CLASS_LIST)):
        root = root.parent
    if (root / "paper_dataset" / _RIPTSEG_LABELS).exists():  # Where the download unpacks to.
        root = path = root / "paper_dataset"
    riptseg = (root / _RIPTSEG_LABELS).exists() and (root / "images").is_dir()
    samples, declared = _find_samples(path, root, riptseg=riptseg)
    used = [shape.label for sample in samples for shape in sample.shapes]
    names = list(dict.fromkeys([*declared, *used, *(own.label for sample in samples for own in sample.skipped)]))
    refuse_only_boxes(samples, names)
    try:
        # Frames that all show an empty river name no class, and are labels none the less.
        parts = _parts(names, trash_class) if names else {}
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    trash = {name for name, part in parts.items() if part in TRASH}
    refuse_only_boxes(samples, trash)
    if others := Counter(label for label in used if parts[label] == "other"):
        listed = ", ".join(f"{label[:40]!r} ({count})" for label, count in others.most_common(10))
        log.warning("these classes count as not trash, so check their spelling: %s", listed)
    dataset = Dataset(root, samples, parts, riptseg_layout=riptseg)
    splits = _listed_splits(dataset) or _folder_splits(dataset)
    return replace(dataset, splits=splits).only(usable(samples, trash))


def read_json(path: Path) -> Any:
    with naming(path):
        return json.loads(read_text(path))


def _find_samples(path: Path, root: Path, *, riptseg: bool) -> tuple[list[Sample], list[str]]:
    """The labelled pictures in order, and the classes that their files declare."""
    if path.is_file():
        files = [path]
    elif riptseg:
        files = [root / _RIPTSEG_LABELS]
    else:
        files = list_files(root, [".json", ".yaml", ".yml", CLASS_LIST])
        files = [file for file in files if file.suffix.lower() != ".txt" or file.name == CLASS_LIST]
    pictures, masks = pictures_and_masks(root / "images" if riptseg else root)
    samples: dict[Path, Sample] = {}
    declared: list[str] = []
    for found, classes in _read_outlines(root, files, pictures):
        declared += classes if found else []
        for sample in found:
            if samples.setdefault(sample.path, sample) is not sample:
                raise UserError(f"{sample.path} is labelled a second time in {sample.label_file}; name one label file")
    if path.is_dir():
        # Some tools export masks as well as outlines. The outlines then count.
        outlined = {None, *samples} if samples else set()
        masks = {mask: picture for mask, picture in masks.items() if picture not in outlined}
        samples |= {sample.path: sample for sample in read_masks(root, masks)}
    if not samples:
        raise NoLabels(
            f"{path} holds no RIPTSeg, COCO or LabelMe labels, no PNG masks, "
            "and no YOLO-seg labels with a data.yaml or classes.txt"
        )
    if unlabelled := len(set(pictures) - samples.keys()):
        log.info("%d pictures have no labels, and are left out", unlabelled)
    return sorted(samples.values(), key=lambda sample: natural_order(str(sample.path))), declared


def _read_outlines(root: Path, files: list[Path], pictures: list[Path]) -> Iterator[tuple[list[Sample], list[str]]]:
    """For each file or set of labels, its samples and the classes that it declares."""
    documents = [path for path in files if path.suffix.lower() == ".json"]
    for folder, classes in yolo_sets(root, [path for path in files if path.suffix.lower() != ".json"]).items():
        yield list(read_yolo(folder, classes, pictures)), list(classes.values())
    by_name = defaultdict(list)
    for picture in pictures:
        by_name[picture.name].append(picture)
    for path in documents:
        with naming(path):
            if not (text := read_text(path)).strip():
                yield [read_labelme(path, {"shapes": []})] if beside(path) else [], []
            elif is_coco(document := json.loads(text)):
                yield list(read_coco(path, document, by_name)), list(coco_classes(document).values())
            elif is_labelme(document):
                yield [read_labelme(path, document)], []


def _parts(names: list[str], trash_class: TrashClass) -> dict[str, Part]:
    parts: dict[str, Part] = {}
    for name, role in zip(names, find_roles(names, trash_class), strict=True):
        if role == "trash":
            is_outside = _OUTSIDE.intersection(name_words(name)) and not trash_class
            parts[name] = "out" if is_outside else "in"
        else:
            parts[name] = role or "other"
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
