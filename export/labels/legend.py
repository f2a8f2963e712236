"""Which class each colour of a set of masks stands for."""

import csv
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from edge.errors import UserError
from edge.segment.classes import name_words
from export.labels.mask_image import BLACK, SAME_COLOUR, WHITE, Colour, MaskImage
from export.labels.sample import naming, read_text
from export.labels.yolo import CLASS_LIST, yolo_classes

_CVAT = "labelmap.txt"
_ROBOFLOW = "_classes.csv"
LEGEND_FILES = (_CVAT, _ROBOFLOW, CLASS_LIST, "class_names.txt", "data.yaml")

_ONE: Colour = (1, 1, 1)
_IGNORED = 255
"""The class number that Pascal VOC and its heirs give to pixels that nobody labelled."""
_BACKGROUND = {"background", "bg", "unlabeled", "unlabelled", "void", "none"}
_LEAST_GREY_SHARE = 0.05
"""A grey is a class if it is solid on this share of all that is marked. FloPWD's stray greys stay under 0.001%."""

type MaskReader = Callable[[], MaskImage]


@dataclass(frozen=True)
class Legend:
    """The class of each colour. Any other colour is a stray, and takes the class of the nearest."""

    classes: dict[Colour, str | None]
    """None is the background."""
    view: Callable[[MaskImage], MaskImage] = MaskImage.on_black
    """Gives the colours that `classes` speaks of."""


def find_legends(masks: Sequence[MaskReader], legend_file: Path | None) -> list[Legend]:
    """One for each mask. Where no file names the classes, a single class is trash, and others are named by colour."""
    if legend_file is None:
        return _by_colour(masks, "trash")
    with naming(legend_file):
        if legend_file.name == _CVAT:
            return [_cvat_legend(legend_file)] * len(masks)
        names = _roboflow_names(legend_file) if legend_file.name == _ROBOFLOW else yolo_classes(legend_file) or {}
    marked = [name for name in names.values() if _class_named(name)]
    if len(marked) <= 1:
        return _by_colour(masks, marked[0] if marked else "trash")
    return [_by_number(masks, names, legend_file)] * len(masks)


def _class_named(name: str) -> str | None:
    return None if " ".join(name_words(name)) in _BACKGROUND else name


def _cvat_legend(path: Path) -> Legend:
    """Each line is NAME:RED,GREEN,BLUE:PARTS:ACTIONS."""
    classes: dict[Colour, str | None] = {BLACK: None}
    for line in map(str.strip, read_text(path).splitlines()):
        if line and not line.startswith("#"):
            name, colour, *_ = line.split(":")
            red, green, blue = map(int, colour.split(","))
            classes[red, green, blue] = _class_named(name)
    return Legend(classes, view=lambda image: image)


def _roboflow_names(path: Path) -> dict[int, str]:
    rows = csv.DictReader(read_text(path).splitlines(), skipinitialspace=True)
    return {int(row["Pixel Value"]): row["Class"].strip() for row in rows}


def _by_number(masks: Sequence[MaskReader], names: dict[int, str], path: Path) -> Legend:
    colours = {colour for read in masks for colour in read().numbered().areas()}
    if not all(map(_is_grey, colours)):
        raise UserError(f"{path} numbers the classes, but the masks are in colour. Name the colours in {_CVAT}")
    numbers = {colour[0] for colour in colours} - {_IGNORED}
    if 0 in names and _class_named(names[0]):
        if max(numbers, default=0) == len(names):  # The list leaves out the background.
            names = {number + 1: name for number, name in names.items()}
        elif name_words(names[0]) != ["water"]:
            raise UserError(
                f"{path} starts with {names[0]}, which could be 0 or 1 in the masks. "
                "Make the first name that of 0, and call it background or water"
            )
    if unnamed := numbers - names.keys() - {0}:
        raise UserError(f"the masks hold the value {min(unnamed)}, which {path} does not name")
    if WHITE in colours and _IGNORED not in names and numbers <= {0}:
        raise UserError(f"the masks hold only 0 and 255, but {path} names several classes. Keep only the right name")
    classes = {(number, number, number): _class_named(name) for number, name in names.items()}
    return Legend({BLACK: None, WHITE: None} | classes, view=MaskImage.numbered)


@dataclass(frozen=True)
class _Survey:
    """The commonest colours of one mask."""

    areas: Counter[Colour]
    solid_areas: Counter[Colour]

    @classmethod
    def of(cls, image: MaskImage) -> _Survey:
        return cls(Counter(dict(image.areas().most_common(256))), image.solid_areas())

    @property
    def is_zero_and_one(self) -> bool:
        return self.areas.keys() <= {BLACK, _ONE}


def _by_colour(masks: Sequence[MaskReader], name: str) -> list[Legend]:
    """`name` is the class's, if there is only one."""
    surveys = [_Survey.of(read().on_black()) for read in masks]
    paints = _paints([survey for survey in surveys if not survey.is_zero_and_one])
    if len(paints) > 1 or any(map(_is_dark, paints)):
        paints = _paints(surveys)
    if len(paints) > 1:
        return [Legend({BLACK: None} | {paint: _colour_name(paint) for paint in paints})] * len(masks)
    zero_and_one = Legend({BLACK: None, _ONE: name})
    if not paints:
        return [zero_and_one] * len(masks)
    # Halfway to white is where a 0/255 mask is cut, even if its white has faded.
    paint = WHITE if _is_grey(paints[0]) and paints[0][0] > 127 else paints[0]
    usual = Legend({BLACK: None, paint: name})
    # Two tools may have written the set. But specks of 1 among 0/255 masks are strays.
    return [zero_and_one if survey.is_zero_and_one and survey.solid_areas[_ONE] else usual for survey in surveys]


def _paints(surveys: Sequence[_Survey]) -> list[Colour]:
    """The colours that were put there on purpose, apart from the background."""
    areas = _total(survey.areas for survey in surveys)
    bright = [colour for colour in areas if not _is_dark(colour)]
    if not bright:  # Class numbers, which are exact.
        return sorted(areas.keys() - {BLACK})
    solid = _total(survey.solid_areas for survey in surveys)
    background = next((colour for colour, _ in solid.most_common() if _is_dark(colour)), BLACK)
    del solid[BLACK if BLACK in solid else background]
    marked = sum(areas[colour] for colour in bright)
    paints: list[Colour] = []
    for colour, area in solid.most_common():
        if _is_dark(colour):
            is_new = _is_grey(colour)  # A class number, beside the 255 of what was not labelled.
        else:
            is_new = all(_distance(colour, paint) > SAME_COLOUR for paint in paints)
        if is_new and (area >= _LEAST_GREY_SHARE * marked or not _is_grey(colour)):
            paints.append(colour)
    return sorted(paints) or [max(bright, key=max)]


def _total(counters: Iterable[Counter[Colour]]) -> Counter[Colour]:
    total: Counter[Colour] = Counter()
    for counter in counters:
        total.update(counter)
    return total


def _is_grey(colour: Colour) -> bool:
    return min(colour) == max(colour)


def _is_dark(colour: Colour) -> bool:
    return max(colour) <= SAME_COLOUR


def _distance(one: Colour, other: Colour) -> int:
    return max(abs(a - b) for a, b in zip(one, other, strict=True))


def _colour_name(colour: Colour) -> str:
    """As `--trash-class` takes it: 2 for a grey level, and ff0000 for red."""
    return str(colour[0]) if _is_grey(colour) else bytes(colour).hex()
