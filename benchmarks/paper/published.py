"""The paper's own figures, and whether a data set is the one that they were measured on."""

import csv
from functools import cache
from importlib import resources

from export.kinds.prompts import RIPTSEG_PROMPTS
from export.labels.dataset import Dataset

RIPTSEG_FRAMES = 300
RIPTSEG_MASKS = 4387


def is_riptseg(dataset: Dataset) -> bool:
    names = {dataset.key(sample) for sample in dataset.samples}
    return (
        len(dataset.samples) == RIPTSEG_FRAMES
        and sum(len(sample.shapes) for sample in dataset.samples) == RIPTSEG_MASKS
        and all(f"{location}/{name}" in names for location, own in RIPTSEG_PROMPTS.items() for name in own)
    )


@cache
def published() -> dict[tuple[str, str, str], float]:
    """By table, row and column. Table 5's one signed Hamming distance is given as its magnitude."""
    text = resources.files(__package__).joinpath("published.csv").read_text(encoding="utf-8")
    return {(table, row, column): float(value) for table, row, column, value in list(csv.reader(text.splitlines()))[1:]}
