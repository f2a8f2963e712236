"""Measuring how much of the frame around a region a model needs to see."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from edge.arrays import size_of
from edge.measure.geometry import Geometry
from edge.measure.layout import lay_out
from edge.segment.manifest import Agreement
from export.verify.verifier import Verifier, agreement, describe, progress

log = logging.getLogger(__name__)

KEEP_IOU, NARROW_IOU = 0.94, 0.98
"""It takes better evidence to narrow the margin than to keep it. docs/models.md has the measurements."""
_FRAMES_TO_NARROW = 8
_MARGINS = (16, 32, 64, 96, 128, 192, 256)

SAMPLE_REGIONS = tuple(
    Geometry(((left, top), (right, top), (right, bottom), (left, bottom)))
    for left, top, right, bottom in (
        (0, 0.6, 1, 1),
        (0.18, 0.5, 1, 1),
        (0, 0.3, 1, 0.7),
        (0.2, 0.25, 0.8, 0.92),
        (0, 0.5, 0.82, 1),
    )
)
"""Each is about 40% of the frame, as the paper's six are."""


def measure_margin(verifier: Verifier, regions: Sequence[Geometry]) -> None:
    """Narrow the draft's margin while the crop agrees with the whole frame, or else widen it."""
    start = verifier.draft.manifest.margin
    assert start is not None
    regions = [region for region in regions if region.roi] or SAMPLE_REGIONS
    least = start // 2 if regions is SAMPLE_REGIONS else 0  # Samples say little about where a site's trash lies.
    chosen: tuple[int | None, Agreement | None] = (None, None)
    found = _crop_agreement(verifier, regions, start)
    if found is None:
        log.warning("the crop margin stays at %d px, unmeasured: the regions hold no trash", start)
        return
    narrowing = found.iou >= KEEP_IOU
    if narrowing:
        chosen = (start, found)
    narrower = [m for m in _MARGINS[::-1] if least <= m < start and len(verifier.images) >= _FRAMES_TO_NARROW]
    for margin in narrower if narrowing else [m for m in _MARGINS if m > start]:
        found = _crop_agreement(verifier, regions, margin)
        safe = found is not None and found.iou >= (NARROW_IOU if narrowing else KEEP_IOU)
        if safe:
            chosen = (margin, found)
        if safe != narrowing:
            break
    verifier.draft.update(margin=chosen[0], margin_agreement=chosen[1])
    if chosen[1]:
        log.info("crop margin %d px: against the whole frame, %s", chosen[0], describe(chosen[1]))
    else:
        log.info("no crop agrees with the whole frame, so the model will be shown all of it")


def _crop_agreement(verifier: Verifier, regions: Sequence[Geometry], margin: int) -> Agreement | None:
    model, pairs = replace(verifier.models["fp32"], margin=margin), []
    for index in progress(range(len(verifier.images)), f"margin {margin}"):
        # Few frames get more regions each.
        for turn in range(min(len(regions), -(-48 // len(verifier.images)))):
            layout = lay_out(regions[(index + turn) % len(regions)], size_of(verifier.images[index]))
            rect = layout.rect.slices
            cropped = verifier.trash(model, index, layout.rect)
            pairs.append((verifier.expected[index][rect] & layout.region[rect], cropped[rect] & layout.region[rect]))
    return agreement(pairs)
