"""Turning an experiment into a row of results, or into the reason that it could not run."""

import logging
from collections.abc import Callable

from tqdm import tqdm

from benchmarks.paper.study import Result, Row, Study
from export.kinds.extras import WeightsUnavailable

log = logging.getLogger(__name__)


def make_row(study: Study, name: str, kind: str, at: Callable[[str], Result | None]) -> Row:
    if kind not in study.plan.kinds:
        return Row(name, not_run="not chosen for this run")
    try:
        results = {location: at(location) for location in tqdm(study.locations, name, leave=False, disable=None)}
    except WeightsUnavailable as error:
        return Row(name, not_run=str(error))
    return Row(name, {location: result for location, result in results.items() if result})


def once[T](load: Callable[[], T]) -> Callable[[], T]:
    """Load on first use. Weights that could not be had are not asked for again."""
    outcome: list[T | WeightsUnavailable] = []

    def loaded() -> T:
        if not outcome:
            try:
                outcome.append(load())
            except WeightsUnavailable as error:
                log.warning("not run: %s", error)
                outcome.append(error)
        if isinstance(outcome[0], WeightsUnavailable):
            raise outcome[0]
        return outcome[0]

    return loaded
