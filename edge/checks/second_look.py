"""In unusual light, the model is asked again. One that can read the picture gives the same answer twice."""

import cv2
import numpy as np

from edge.arrays import Rect, Rgb, area
from edge.checks.visibility import Visibility
from edge.measure.coverage import Measurement
from edge.segment.model import Model


def disagreement(model: Model, image: Rgb, measurement: Measurement, seen: Visibility) -> float:
    """The share of the catchment whose answer changes when the picture is mirrored, and put in the usual light."""
    layout = measurement.layout
    left, top, right, bottom = layout.rect
    width = image.shape[1]
    mirrored = model.segment(cv2.flip(seen.corrected(image), 1), Rect(width - right, top, width - left, bottom))
    return area((np.fliplr(mirrored.trash) ^ measurement.found.trash) & layout.catchment) / layout.catchment_px
