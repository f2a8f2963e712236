"""PNG masks: one for each picture, in a folder beside the pictures' own or among them."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from edge.capture.decode import read_picture
from edge.capture.files import list_files
from edge.errors import UserError
from export.labels.legend import LEGEND_FILES, Legend, find_legends
from export.labels.mask_image import MaskImage
from export.labels.runs import Runs
from export.labels.sample import Sample, Shape, measure_picture

PICTURE_FOLDERS = ("images", "jpegimages")
_MASK_FOLDERS = ("masks", "labels", "segmentationclass")
_INSTANCE_FOLDER = "SegmentationObject"
"""Pascal VOC's second set of masks, which numbers objects and not classes."""
_MASK_SUFFIX = "_mask"
_STRAY_DISTANCE = 64
_MOST_STRAYS = 0.25
"""A file is no mask if this share of it is that far from every class's colour. In FloPWD, it is 0.5% at most."""


def pictures_and_masks(root: Path) -> tuple[list[Path], dict[Path, Path | None]]:
    """The pictures under `root` that are not masks, and each mask with its picture, if that is there."""
    files = [file for file in list_files(root) if _INSTANCE_FOLDER not in file.relative_to(root).parts]
    by_name = defaultdict(list)
    for file in files:
        by_name[_name(file.relative_to(root))].append(file)
    folders = {name[:depth] for name in by_name for depth in range(1, len(name))}
    masks: dict[Path, Path | None] = {}
    for file in files:
        if file.suffix.lower() != ".png":
            continue
        name = _name(file.relative_to(root))
        folder = _picture_folder(name, folders)
        stems = dict.fromkeys([name[-1], name[-1].removesuffix(_MASK_SUFFIX)])
        found = (picture for stem in stems for picture in by_name.get((*(folder or name[:-1]), stem), []))
        pictures = [picture for picture in found if picture != file]
        if folder:
            masks[file] = pictures[0] if pictures else None
        elif pictures and name[-1].endswith(_MASK_SUFFIX):
            masks[file] = pictures[0]
    return [file for file in files if file not in masks], masks


def _name(path: Path) -> tuple[str, ...]:
    """Its folders and its stem, in lower case, since Windows and macOS let them differ in case."""
    return tuple(part.lower() for part in (*path.parent.parts, path.stem))


def _picture_folder(mask: tuple[str, ...], folders: Collection[tuple[str, ...]]) -> tuple[str, ...] | None:
    """For A/masks/B/NAME, that is A/images/B."""
    for depth in reversed(range(len(mask) - 1)):
        for pictures in PICTURE_FOLDERS:
            if mask[depth] in _MASK_FOLDERS and (*mask[:depth], pictures) in folders:
                return (*mask[:depth], pictures, *mask[depth + 1 : -1])
    return None


def read_masks(root: Path, masks: Mapping[Path, Path | None]) -> Iterator[Sample]:
    """`masks` gives each one's picture. Those that share a file of class names, or have none, are one set."""
    sets: dict[Path | None, dict[Path, Path]] = defaultdict(dict)
    for mask, picture in masks.items():
        if picture is None:
            raise UserError(f"{mask} labels a picture that is missing from the images folder")
        if (other := sets[_legend_file(root, mask)].setdefault(picture, mask)) != mask:
            raise UserError(f"{picture} has two masks, {other} and {mask}; remove one")
    for legend_file, pairs in sets.items():
        yield from _read_set(list(pairs.items()), legend_file)


def _legend_file(root: Path, mask: Path) -> Path | None:
    places = (folder / name for folder in mask.parents if folder.is_relative_to(root) for name in LEGEND_FILES)
    return next((place for place in places if place.is_file()), None)


def _read_set(pairs: Sequence[tuple[Path, Path]], legend_file: Path | None) -> Iterator[Sample]:
    sizes = [measure_picture(picture, read_picture(picture), mask) for picture, mask in pairs]
    # Each is decoded twice, since a whole set may not fit in memory.
    readers = [partial(MaskImage.read, mask, size_wh) for (_, mask), size_wh in zip(pairs, sizes, strict=True)]
    legends = find_legends(readers, legend_file)
    for (picture, mask), size_wh, read, legend in zip(pairs, sizes, readers, legends, strict=True):
        yield Sample.of(picture, size_wh, mask, _shapes(mask, legend.view(read()), legend))


def _shapes(path: Path, image: MaskImage, legend: Legend) -> list[Shape]:
    """One for each patch of each class."""
    differences = np.abs(image.colours[:, None] - np.array(list(legend.classes)))
    nearest = np.square(differences).sum(2).argmin(1)
    is_stray = differences.max(2).min(1) > _STRAY_DISTANCE
    if np.count_nonzero(image.where(is_stray)) > _MOST_STRAYS * image.indices.size:
        raise UserError(f"{path} is not a mask like the others: much of it has the colour of no class")
    return [
        Shape(name, patch)
        for number, name in enumerate(legend.classes.values())
        if name is not None
        for patch in Runs.from_patches(image.where(nearest == number))
    ]
