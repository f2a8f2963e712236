"""Models whose zero means nothing: one that cannot find trash at all, and one that finds nothing that it knows here."""

import numpy as np

from edge.arrays import Rgb, area, resize_mask, size_of
from edge.checks.appearance import Appearance
from edge.checks.grain import ROUGH_FINE
from edge.measure.coverage import Measurement, measure, recognised_share
from edge.segment.model import Model

BLIND = "the model finds no trash in any picture; it may have been quantised too far. Export or train it again"
_LEAST_KNOWN = 0.4
"""The share of the catchment that a model with a water class must take for water, trash or boom."""
_OTHER_HUE = 0.25
_MOST_OTHER, _MOST_OTHER_IN_FRAME = 0.15, 0.35
"""The share of plain water that may be rough or of another hue. A whole real frame has up to a quarter of scenery."""


def blindness(model: Model, image: Rgb, measurement: Measurement, appearance: Appearance) -> str | None:
    """It may run the model again, so it is for a camera's first frames."""
    layout = measurement.layout
    found_trash = area(measurement.found.trash & layout.region) > 0
    if not found_trash and not model.finds_trash():
        return BLIND
    if model.appearances:  # They tell far more of whether it knows this water.
        return None
    # A model may have learned a river's trash from labels that left its water out. Plain water is still water.
    if found_trash and _is_plain_water(appearance, measurement):
        return None
    known = recognised_share(measure(model.segment(image, layout.rect, water=True), layout, size_of(image)))
    if known is None or known >= _LEAST_KNOWN:
        return None
    return (
        f"the model recognises only {known:.0%} of the catchment as water, trash or boom; it does not know this river"
    )


def _is_plain_water(appearance: Appearance, measurement: Measurement) -> bool:
    """What is not trash is smooth, and of one hue."""
    layout = measurement.layout
    water = resize_mask(layout.catchment, appearance.size_wh) & (appearance.water > 0.5)
    if not water.any():
        return True
    colours = np.log(appearance.colour[water] + 1)
    hues = colours - colours.mean(1, keepdims=True)
    other = (np.ptp(hues - np.median(hues, 0), axis=1) > _OTHER_HUE) | (appearance.fine[water] > ROUGH_FINE)
    return bool(other.mean() <= (_MOST_OTHER_IN_FRAME if layout.region.all() else _MOST_OTHER))
