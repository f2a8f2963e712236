"""Committing a long job's results a few at a time."""

import time
from collections.abc import Iterable, Iterator

_MOST, _LONGEST_SECONDS = 50, 2.0
"""So many share one flush of the disk. The daemon then waits for no longer than one frame takes."""


def in_batches[Item](items: Iterable[Item]) -> Iterator[list[Item]]:
    batch: list[Item] = []
    due = time.monotonic() + _LONGEST_SECONDS
    for item in items:
        batch.append(item)
        if len(batch) >= _MOST or time.monotonic() >= due:
            yield batch
            batch, due = [], time.monotonic() + _LONGEST_SECONDS
    if batch:
        yield batch
