"""What to do about labels that give no area: boxes, lines and points."""

import logging
from collections import Counter
from collections.abc import Collection, Sequence

from edge.errors import UserError
from export.labels.sample import Sample

log = logging.getLogger(__name__)


def refuse_only_boxes(samples: Sequence[Sample], classes: Collection[str]) -> None:
    """Raises UserError if `classes` have boxes, and not one outline."""
    if any(shape.label in classes and not shape.is_rectangle for sample in samples for shape in sample.shapes):
        return
    for sample in samples:
        if _has_box(sample, classes) or any(shape.label in classes for shape in sample.shapes):
            raise UserError(
                f"{sample.label_file} has boxes in place of outlines. Area needs polygons or masks; export those"
            )


def usable(samples: Sequence[Sample], trash: Collection[str]) -> list[Sample]:
    """Say what was skipped. A frame whose trash has only boxes is left out, or it would pass for an empty river."""
    counts = Counter(skipped for sample in samples for skipped in sample.skipped)
    for skipped, count in counts.most_common(10):
        first = next(sample.label_file for sample in samples if skipped in sample.skipped)
        log.warning(
            "skipped %d x %s of %r, as it has no outline; see %s", count, skipped.kind, skipped.label[:40], first
        )
    kept = [
        sample
        for sample in samples
        if not _has_box(sample, trash) or any(shape.label in trash for shape in sample.shapes)
    ]
    if len(kept) < len(samples):
        log.warning("%d pictures are left out, as all of their trash is in boxes", len(samples) - len(kept))
    return kept


def _has_box(sample: Sample, classes: Collection[str]) -> bool:
    return any(skipped.kind == "box" and skipped.label in classes for skipped in sample.skipped)
