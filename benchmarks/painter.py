"""A simulated person who paints one straight stroke at a time, on the largest error."""

import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Array, Mask, size_of
from export.paint.predictor import Predictor
from export.paint.strokes import PAINTS, Stroke

TRASH = PAINTS.index("trash")
WIDEST, LONGEST = 0.025, 0.25
"""A stroke's radius and length, in picture widths."""
_MARGIN = 0.6
"""The brush's radius is this share of the largest that would fit in the error."""
_DIRECTIONS = 12


class Answer(NamedTuple):
    strokes: tuple[Stroke, ...]
    labels: Array
    seconds: float


def paint(predictor: Predictor, truth: Mask, count: int) -> Iterator[Answer]:
    """Before any stroke, and after each."""
    strokes: list[Stroke] = []
    for _ in range(count + 1):
        started = time.perf_counter()
        labels = predictor.predict(strokes, size_of(truth))
        yield Answer(tuple(strokes), labels, time.perf_counter() - started)
        strokes += filter(None, [next_stroke(labels == TRASH, truth)])


def next_stroke(found: Mask, truth: Mask) -> Stroke | None:
    """None once nothing is wrong."""
    patches = [(*_largest(wrong), paint) for wrong, paint in ((truth & ~found, "trash"), (found & ~truth, "water"))]
    size, patch, paint = max(patches, key=lambda own: own[0])
    if not size:
        return None
    size_wh = size_of(truth)
    depth = cv2.distanceTransform(np.pad(patch.view(np.uint8), 1), cv2.DIST_L2, 3)
    _, deepest, _, middle = cv2.minMaxLoc(depth)
    radius = max(min(_MARGIN * deepest, WIDEST * size_wh[0]), 0.5)
    turns = np.arange(_DIRECTIONS) * np.pi / _DIRECTIONS
    lines = [[_walk(depth, middle, turn + back, radius) for back in (0, np.pi)] for turn in turns]
    ends = max(lines, key=lambda line: float(np.linalg.norm(line[0] - line[1])))
    points = ((np.array(ends) - 0.5) / size_wh).tolist()
    return Stroke.model_validate({"paint": paint, "radius": radius / size_wh[0], "points": points})


def _largest(wrong: Mask) -> tuple[int, Mask]:
    """By its inner area, since nobody paints a thin rim first."""
    count, patches = cv2.connectedComponents(wrong.view(np.uint8))
    inner = cv2.erode(wrong.view(np.uint8), np.ones((3, 3), np.uint8))
    sizes = np.bincount(patches[inner > 0].astype(int), minlength=count)
    return int(sizes.max()), np.asarray(patches == sizes.argmax())


def _walk(depth: Array, start_xy: Sequence[int], turn: float, radius: float) -> Array:
    """As far as the brush stays inside."""
    steps = np.arange(LONGEST * depth.shape[1] / 2)[:, None] * (np.cos(turn), np.sin(turn))
    places = (start_xy + steps).round().astype(int).clip(0, np.subtract(size_of(depth), 1))
    inside = np.logical_and.accumulate(depth[places[:, 1], places[:, 0]] >= radius)
    return np.asarray(places[inside.sum() - 1])
