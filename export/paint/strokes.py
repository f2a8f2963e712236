"""What a person paints."""

from collections.abc import Sequence
from typing import Annotated, Literal, get_args

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from edge.arrays import Array, SizeWH

type Paint = Literal["water", "trash", "barrier", "other"]
PAINTS: tuple[Paint, ...] = get_args(Paint.__value__)
"""A map of labels holds indices into this."""
UNPAINTED = 255
MOST_STROKES = 500

_Fraction = Annotated[float, Field(ge=-1, le=2)]


class Stroke(BaseModel):
    """Points are fractions of the picture's width and height. The radius is one of its width."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    paint: Paint | Literal["eraser"]
    radius: float = Field(gt=0, le=0.5)
    points: tuple[tuple[_Fraction, _Fraction], ...] = Field(min_length=1, max_length=2000)

    def draw(self, canvas: Array, value: int) -> None:
        size_wh = canvas.shape[::-1]
        points = (np.multiply([self.points[0], *self.points], size_wh) - 0.5).round().astype(np.int32)
        cv2.polylines(canvas, [points], False, value, max(1, round(2 * self.radius * size_wh[0])))


def owners(strokes: Sequence[Stroke], size_wh: SizeWH) -> Array:
    """(H, W) int16: the index of the stroke that shows at each pixel, or -1."""
    canvas = np.full(size_wh[::-1], -1, np.int16)
    for index, stroke in enumerate(strokes):
        stroke.draw(canvas, -1 if stroke.paint == "eraser" else index)
    return canvas


def painted(strokes: Sequence[Stroke], size_wh: SizeWH) -> Array:
    """(H, W) uint8: the label that was painted at each pixel, or UNPAINTED."""
    canvas = np.full(size_wh[::-1], UNPAINTED, np.uint8)
    for stroke in strokes:
        stroke.draw(canvas, UNPAINTED if stroke.paint == "eraser" else PAINTS.index(stroke.paint))
    return canvas
