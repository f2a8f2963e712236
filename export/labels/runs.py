"""Masks as runs of pixels, whose cost follows the length of their outline and not their area."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from pycocotools import mask as coco

from edge.arrays import Array, Mask, Rect, SizeWH, size_of


@dataclass(frozen=True, eq=False)
class Runs:
    """One mask."""

    size_wh: SizeWH
    edges: Array
    """int64 start, end, start, end...: positions counted down each column in turn, as COCO does."""

    @classmethod
    def from_mask(cls, mask: Mask) -> Runs:
        box = Rect.around(mask)
        if box.empty:
            return cls.union([], size_of(mask))
        padded = cv2.copyMakeBorder(mask[box.slices].view(np.uint8), 1, 1, 0, 0, cv2.BORDER_CONSTANT)
        columns = cv2.transpose(padded)
        x, y = np.divmod(np.flatnonzero(columns[:, 1:] != columns[:, :-1]), columns.shape[1] - 1)
        return cls(size_of(mask), (x + box.left) * mask.shape[0] + y + box.top)

    @classmethod
    def from_patches(cls, mask: Mask) -> list[Runs]:
        """One for each connected patch of the mask."""
        runs = cls.from_mask(mask).edges.reshape(-1, 2)
        if not len(runs):
            return []
        x, y = np.divmod(runs[:, 0], mask.shape[0])
        patch = cv2.connectedComponents(mask.view(np.uint8))[1][y, x]
        order = np.argsort(patch, kind="stable")
        groups = np.split(runs[order], np.flatnonzero(np.diff(patch[order])) + 1)
        return [cls(size_of(mask), group.ravel()) for group in groups]

    @classmethod
    def from_polygons(cls, polygons: Sequence[Array], size_wh: SizeWH) -> Runs:
        """Rasterised by pycocotools, as the paper's labels were. Each polygon is x0, y0, x1, y1..."""
        if not polygons:
            return cls.union([], size_wh)
        encoded = coco.frPyObjects([polygon.tolist() for polygon in polygons], size_wh[1], size_wh[0])
        return cls.union([cls.from_rle(rle) for rle in encoded], size_wh)

    @classmethod
    def from_rle(cls, rle: dict[str, Any]) -> Runs:
        height, width = rle["size"]
        counts = rle["counts"]
        if isinstance(counts, str | bytes):
            counts = _unpack(counts.encode() if isinstance(counts, str) else counts)
        counts = np.asarray(counts, np.int64)
        if counts.sum() != height * width or (counts < 0).any():
            raise ValueError("its run lengths do not add up to the picture")
        return cls((width, height), counts.cumsum()[: len(counts) // 2 * 2])

    @classmethod
    def union(cls, masks: Sequence[Runs], size_wh: SizeWH) -> Runs:
        return masks[0] if len(masks) == 1 else cls(size_wh, _covered(masks, 1))

    def __and__(self, other: Runs) -> Runs:
        return Runs(self.size_wh, _covered([self, other], 2))

    @property
    def area(self) -> int:
        return int((self.edges[1::2] - self.edges[::2]).sum())

    def iou(self, other: Runs) -> float:
        """Two empty masks score 0, as in the paper."""
        shared = (self & other).area
        return shared / max(self.area + other.area - shared, 1)

    def resized(self, size_wh: SizeWH) -> Runs:
        """Each new pixel takes the value under its centre."""
        if size_wh == self.size_wh:
            return self
        height = self.size_wh[1]
        starts, ends = self.edges[::2], self.edges[1::2]
        x_from, y_from = (
            (2 * np.arange(new) + 1) * old // (2 * new) for new, old in zip(size_wh, self.size_wh, strict=True)
        )
        first = np.searchsorted(x_from, starts // height)
        counts = np.maximum(np.searchsorted(x_from, (ends - 1) // height, "right") - first, 0)
        # One piece for each run and each new column that it reaches.
        x = np.arange(counts.sum()) + np.repeat(first - counts.cumsum() + counts, counts)
        rows = np.repeat(self.edges.reshape(-1, 2), counts, axis=0) - (x_from[x] * height)[:, None]
        pieces = np.searchsorted(y_from, np.arange(height + 1))[rows.clip(0, height)] + (x * size_wh[1])[:, None]
        pieces = pieces[pieces[:, 0] < pieces[:, 1]]
        return Runs(size_wh, pieces[np.argsort(pieces[:, 0])].ravel())

    def to_mask(self) -> Mask:
        width, height = self.size_wh
        lengths = np.diff(self.edges, prepend=0, append=width * height)
        columns = np.repeat((np.arange(len(lengths)) % 2).astype(np.uint8), lengths).reshape(width, height)
        return cv2.transpose(columns).view(bool)


def _covered(masks: Sequence[Runs], times: int) -> Array:
    """The edges of what at least `times` of the masks cover."""
    # The lowest bit tells starts from ends, so that at one position the ends sort first.
    edges = np.concatenate([np.empty(0, np.int64), *(mask.edges for mask in masks)]) * 2
    edges[::2] += 1
    edges.sort()
    inside = ((edges & 1) * 2 - 1).cumsum() >= times
    return np.asarray(edges[np.diff(inside, prepend=False)] >> 1)


def _unpack(text: bytes) -> Array:
    """COCO's text form: signed numbers in groups of five bits, each from the fourth on a difference."""
    groups = np.frombuffer(text, np.uint8).astype(np.int64) - 48
    last = np.flatnonzero(groups & 32 == 0)
    if not len(last) or last[-1] != len(groups) - 1:
        raise ValueError("its run lengths are cut short")
    first = np.r_[0, last[:-1] + 1]
    lengths = last - first + 1
    counts = np.add.reduceat((groups & 31) << 5 * (np.arange(len(groups)) - first.repeat(lengths)), first)
    counts -= (groups[last] >> 4 & 1) << 5 * lengths
    counts[1::2], counts[2::2] = counts[1::2].cumsum(), counts[2::2].cumsum()
    return np.asarray(counts)
