"""Telling a model that cannot find any trash from one that looks at an empty river."""

import cv2
import numpy as np

from edge.arrays import Rgb
from edge.segment.result import Scoring, Segmenter

_LEAST_SCORE = 1e-3
"""The test checkpoint scores 0.56 on the card. With its scores quantised away, it gives 0."""
_SIDE, _PIECES = 320, 500


def responds_to_litter(segmenter: Segmenter) -> bool:
    """A good model may well not take drawn litter for trash, so the faintest score will do.

    A kind with no scores is only ever without a probe if it found nothing in its own training frames.
    """
    if not isinstance(segmenter, Scoring):
        return False
    return segmenter.best_trash_score(_litter_card()) >= _LEAST_SCORE


def _litter_card() -> Rgb:
    """Drawn litter on grey water: a dense heap, and loose pieces of all sizes around it. It is always the same."""
    rng = np.random.default_rng(0)
    card = np.full((_SIDE, _SIDE, 3), (105, 112, 108), np.uint8)
    for number in range(_PIECES):
        loose = number % 25 == 0
        middle = rng.uniform(0, _SIDE, 2) if loose else rng.normal(_SIDE / 2, _SIDE / 9, 2)
        corners = middle + rng.uniform(-1, 1, (5, 2)) * rng.uniform(4, 24 if loose else 9)
        colour = rng.uniform(40, 255) + rng.normal(0, 20, 3)
        cv2.fillPoly(card, [cv2.convexHull(corners.astype(np.int32))], colour.tolist())
    return cv2.GaussianBlur(card, (0, 0), 0.7)
