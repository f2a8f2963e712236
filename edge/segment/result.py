"""What every kind of model returns, so that nothing downstream knows a model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, runtime_checkable

import cv2
import numpy as np

from edge.arrays import Mask, Rect, Rgb, SizeWH
from edge.segment.manifest import Manifest


class Instance(NamedTuple):
    rect: Rect
    mask: Mask
    """Over `rect`, and never empty."""


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Masks over the whole grid. They may overlap: a pixel in `trash` is trash, whatever else it is in."""

    trash: Mask
    barrier: Mask | None = None
    """None for a model with no barrier class."""
    water: Mask | None = None
    """None for a model with no water class, or unless asked for."""
    instances: Sequence[Instance] | None = None

    def trash_instances(self) -> Iterator[Instance]:
        """The model's own instances or, where it has none, the connected patches."""
        if self.instances is not None:
            yield from self.instances
            return
        count, labels, stats, _ = cv2.connectedComponentsWithStats(self.trash.view(np.uint8))
        for label in range(1, count):
            x, y, width, height = stats[label, :4].tolist()
            rect = Rect(x, y, x + width, y + height)
            yield Instance(rect, labels[rect.slices] == label)


class Segmenter(Protocol):
    manifest: Manifest

    def grid_wh(self, frame_wh: SizeWH) -> SizeWH:
        """The size that a whole frame is scaled to for this model."""

    def segment(self, image: Rgb, window: Rect, *, water: bool = False) -> Segmentation:
        """Segment at least `window` of an image that is already at the grid's scale."""


@runtime_checkable
class Scoring(Protocol):
    """A segmenter that gives a score to what it finds."""

    def best_trash_score(self, image: Rgb) -> float:
        """From 0 to 1, however far under its threshold. `image` may be of any size."""
