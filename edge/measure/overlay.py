"""A picture of what was measured, for a person to check."""

from collections.abc import Iterable

import cv2
import numpy as np

from edge.arrays import Mask, Rgb
from edge.measure.coverage import Measurement

Colour = tuple[int, int, int]

IN_SYSTEM, OUT_SYSTEM, BOOM = (255, 221, 0), (255, 64, 160), (20, 40, 255)
_REGION, _CATCHMENT = (255, 255, 255), (0, 255, 200)
LEGEND = "yellow: in-system trash; pink: downstream trash; blue: boom; green outline: catchment"


def tint(image: Rgb, layers: Iterable[tuple[Mask | None, Colour]]) -> Rgb:
    """Later layers cover earlier ones."""
    painted = image.copy()
    for mask, colour in layers:
        if mask is not None:
            painted[mask] = colour
    return cv2.addWeighted(image, 0.5, painted, 0.5, 0)


def draw_overlay(image: Rgb, measurement: Measurement) -> Rgb:
    layout, found = measurement.layout, measurement.found
    boom = None if found.barrier is None else found.barrier & layout.region
    trash = found.trash & layout.region
    picture = tint(image, [(boom, BOOM), (trash, OUT_SYSTEM), (measurement.in_system, IN_SYSTEM)])
    scale = max(image.shape[:2]) / 1280
    for mask, colour in ((layout.region, _REGION), (layout.catchment, _CATCHMENT)):
        outlines, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(picture, outlines, -1, colour, max(1, round(2 * scale)))
    text, size = f"coverage {measurement.coverage:.1%}", max(scale, 0.4)
    (width, height), below = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, size, 1)
    picture[: height + below + 12, : width + 12] = 0
    cv2.putText(picture, text, (6, height + 6), cv2.FONT_HERSHEY_SIMPLEX, size, _REGION, 1, cv2.LINE_AA)
    return picture
