"""Recording in a model file how its training frames look, so that the box can tell a picture that is like none."""

import logging
from collections.abc import Iterable, Sequence

from edge.arrays import Rgb, area, at_most, size_of
from edge.checks.appearance import Appearance
from edge.checks.thumbnail import Thumbnail
from edge.segment.archive import APPEARANCE
from export.labels.dataset import TRASH, Dataset
from export.labels.frames import spread
from export.labels.sample import Sample
from export.package import Draft

log = logging.getLogger(__name__)

MOST_FRAMES = 48
"""Each takes 25 KB."""
_MASK_PX = 512
_SOME_WATER = 0.05
"""The share of a frame."""
_MANY, _ONE_VIEW = 12, 0.3
"""Frames, and a likeness. Real frames of fixed cameras have 0.4 or more with another, and a drone's about 0.2."""


def record_labelled(draft: Draft, dataset: Dataset, samples: Sequence[Sample]) -> None:
    """From the labels of those of the samples that the model learned from."""
    learned = [sample for sample in samples if sample.digest in draft.manifest.trained_on.frames] or samples

    def appearance(sample: Sample) -> Appearance:
        image, size_wh = sample.pixels(at_most(sample.size_wh, draft.manifest.size)), at_most(sample.size_wh, _MASK_PX)
        trash, boom = (dataset.mask(sample, size_wh, *parts).to_mask() for parts in (TRASH, ("barrier",)))
        river = dataset.region(dataset.location(sample), size_wh)
        if dataset.has("water", [sample]):
            river = dataset.mask(sample, size_wh, "water")
        return Appearance.of(Thumbnail.of(image, sample.size_wh), trash, boom, river.to_mask() if river else None)

    _record(draft, map(appearance, spread(learned, MOST_FRAMES)))


def record_unlabelled(draft: Draft, images: Sequence[Rgb]) -> None:
    """From what the model finds in frames of its site, which are at its scale.

    If it finds water in most of them, only that is water: a mat that it misses must not be recorded as such.
    """
    if not images:
        return
    images, model = spread(images, MOST_FRAMES), draft.start()
    found = [model.segment(image, water=True) for image in images]
    with_water = sum(own.water is not None and area(own.water) > _SOME_WATER * own.water.size for own in found)
    knows_water = with_water > len(found) / 2
    _record(
        draft,
        (
            Appearance.of(
                Thumbnail.of(image, size_of(image)), own.trash, own.barrier, own.water if knows_water else None
            )
            for image, own in zip(images, found, strict=True)
        ),
    )


def _record(draft: Draft, found: Iterable[Appearance]) -> None:
    appearances = list(found)
    if _are_unrelated(appearances):
        log.info("these frames show many different views, so the frame checks will go by each camera's own history")
        return
    for number, appearance in enumerate(appearances):
        draft.add_array(f"{APPEARANCE}{number:03}.npy", appearance.cells)


def _are_unrelated(frames: Sequence[Appearance]) -> bool:
    """As a drone's are. Each has other water, weed and banks, so together they say nothing of what is usual."""
    with_a_like = sum(any(other is not own and own.likeness(other) >= _ONE_VIEW for other in frames) for own in frames)
    return len(frames) >= _MANY and with_a_like < len(frames) / 2
