"""A labelled data set: its locations, splits, and what each class means."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from edge.arrays import SizeWH
from edge.errors import UserError
from export.labels.masks import PICTURE_FOLDERS
from export.labels.runs import Runs
from export.labels.sample import Sample

Part = Literal["in", "out", "water", "barrier", "other"]
"""What a class is: trash in the system, trash outside it, and so on."""
TRASH: tuple[Part, ...] = ("in", "out")

SPLIT_FOLDERS = {"train", "val", "valid", "validation", "test"}
_NOT_PLACES = {*PICTURE_FOLDERS, "labels", "annotations", "default", *SPLIT_FOLDERS}


@dataclass(frozen=True)
class Split:
    """The frames to learn from, and those to be scored on."""

    train: list[Sample]
    test: list[Sample]


@dataclass(frozen=True, eq=False)
class Dataset:
    """Labelled frames, with their locations, their splits, and what each class means."""

    root: Path
    samples: list[Sample]
    parts: dict[str, Part]
    """By class name."""
    splits: dict[str, Split] = field(default_factory=dict)
    riptseg_layout: bool = False

    def only(self, samples: list[Sample]) -> Dataset:
        """With the other frames taken out, of its splits too."""
        kept = set(samples).__contains__
        splits = {
            name: Split(list(filter(kept, own.train)), list(filter(kept, own.test)))
            for name, own in self.splits.items()
        }
        return replace(self, samples=samples, splits=splits)

    def location(self, sample: Sample) -> str:
        """The first subfolder that is not part of a format's layout, or else the data set's own name."""
        return self._locations[sample]

    def place(self, samples: Iterable[Sample], location: str) -> None:
        """Say where unlabelled frames were taken, so that they can be cut to that location's region."""
        self._locations.update(dict.fromkeys(samples, location))

    def key(self, sample: Sample) -> str:
        return f"{self.location(sample)}/{sample.name}"

    def by_location(self, samples: Iterable[Sample] | None = None) -> dict[str, list[Sample]]:
        groups = defaultdict(list)
        for sample in self.samples if samples is None else samples:
            groups[self.location(sample)].append(sample)
        return dict(sorted(groups.items()))

    def at(self, locations: Sequence[str], samples: Iterable[Sample]) -> list[Sample]:
        """Narrow to the named locations, if any are named. "3" also names "loc3"."""
        known = list(self.by_location())
        wanted = {name if name in known else f"loc{name}": name for name in locations}
        if unknown := [name for full, name in wanted.items() if full not in known]:
            raise UserError(f"there is no location {unknown[0]}. The locations are: {', '.join(known)}")
        return [sample for sample in samples if not wanted or self.location(sample) in wanted]

    def split(self, name: str | None) -> Split:
        """With no name, every frame is on both sides."""
        if name is None:
            return Split(self.samples, self.samples)
        if found := self.splits.get(name) or self.splits.get(f"split_{name}"):
            return found
        raise UserError(f"there is no split {name}. The splits are: {', '.join(self.splits) or 'none'}")

    @property
    def usual_split(self) -> str | None:
        """The paper's split, or the data set's own test folder."""
        return next((name for name in ("split_60_40", "test") if self.splits.get(name, Split([], [])).train), None)

    def has(self, part: Part, samples: Iterable[Sample] | None = None) -> bool:
        samples = self.samples if samples is None else samples
        return any(self.parts[shape.label] == part for sample in samples for shape in sample.shapes)

    def instances(self, sample: Sample, *parts: Part) -> list[Runs]:
        """In file order, at the picture's own size."""
        return [shape.runs(sample.size_wh) for shape in sample.shapes if self.parts[shape.label] in parts]

    def mask(self, sample: Sample, size_wh: SizeWH, *parts: Part) -> Runs:
        return Runs.union(self.instances(sample, *parts), sample.size_wh).resized(size_wh)

    def region(self, location: str, size_wh: SizeWH) -> Runs | None:
        """Where only the river is labelled, every label of the location's frames. None is the whole frame."""
        if location not in self._regions:
            self._regions[location] = self._unite(self.by_location()[location])
        region = self._regions[location]
        return region and region.resized(size_wh)

    @cached_property
    def _locations(self) -> dict[Sample, str]:
        def place(path: Path) -> str:
            folders = path.parent.parts[len(self.root.parts) :] if path.is_relative_to(self.root) else ()
            return next((name for name in folders if name.lower() not in _NOT_PLACES), self.root.name)

        return {sample: place(sample.path) for sample in self.samples}

    @cached_property
    def _regions(self) -> dict[str, Runs | None]:
        return {}

    def _unite(self, samples: list[Sample]) -> Runs | None:
        if not self.has("water", samples):
            return None
        size_wh = max(sample.size_wh for sample in samples)
        region = Runs.union([], size_wh)
        for sample in samples:
            region = Runs.union([region, self.mask(sample, size_wh, *self.parts.values())], size_wh)
        return region
