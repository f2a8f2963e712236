"""Models whose zero means nothing: one that cannot find trash at all, and one that finds nothing that it knows here."""

from edge.arrays import Rgb, area, resize_mask, size_of
from edge.checks.appearance import Appearance
from edge.checks.water import ROUGH_FINE
from edge.measure.coverage import Measurement, measure, recognised_share
from edge.segment.model import Model

BLIND = "the model finds no trash in any picture; it may have been quantised too far. Export or train it again"
_LEAST_KNOWN = 0.4
"""The share of the catchment that a model with a water class must take for water, trash or boom."""
_MOST_ROUGH = 0.35
"""Scenery and ripples make up to a quarter of a whole real frame rough."""


def blindness(model: Model, image: Rgb, measurement: Measurement, appearance: Appearance) -> str | None:
    """It may run the model again, so it is for a camera's first frames."""
    layout = measurement.layout
    found_trash = area(measurement.found.trash & layout.region) > 0
    if not found_trash and not model.finds_trash():
        return BLIND
    if model.appearances:  # They tell far more of whether it knows this water.
        return None
    # A model may have learned a river's trash from labels that left its water out. Smooth water is still water.
    if found_trash and _rough_share(appearance, measurement) <= _MOST_ROUGH:
        return None
    known = recognised_share(measure(model.segment(image, layout.rect, water=True), layout, size_of(image)))
    if known is None or known >= _LEAST_KNOWN:
        return None
    return (
        f"the model recognises only {known:.0%} of the catchment as water, trash or boom; it does not know this river"
    )


def _rough_share(appearance: Appearance, measurement: Measurement) -> float:
    catchment = resize_mask(measurement.layout.catchment, appearance.size_wh)
    return float((appearance.water * (catchment & (appearance.fine > ROUGH_FINE))).sum()) / max(area(catchment), 1)
