"""What `check` says of a model's sight: whether it can find trash at all, and whether it knows a camera's water."""

from collections.abc import Iterator
from typing import Literal

from edge.checks.blindness import BLIND
from edge.measure.coverage import recognised_share
from edge.pipeline import Outcome
from edge.segment.model import Model

_LEAST_RECOGNISED = 0.5
_FIX = (
    "If the picture is an ordinary one, check that this is the site's own model, or label such frames and train again"
)


def sight_problems(model: Model, outcome: Outcome | None) -> Iterator[tuple[Literal["warn", "FAIL"], str]]:
    """`outcome` is of the camera's present picture, read with `water=True`. A blind model fails without one too."""
    reading, measurement = (outcome.reading, outcome.measurement) if outcome else (None, None)
    if reading and reading.status == "unfamiliar":
        yield "FAIL", BLIND if reading.detail == BLIND else f"it cannot read this picture: {reading.detail}. {_FIX}"
    elif measurement is None:
        if not model.finds_trash():
            yield "FAIL", BLIND
    elif (recognised := recognised_share(measurement)) is not None and recognised < _LEAST_RECOGNISED:
        found = f"it recognises only {recognised:.0%} of the catchment as water, trash or boom"
        yield "warn", f"{found}; check roi, or train on this camera's frames"
