"""Proving a draft: against its source model, and each faster variant against full precision."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property

import cv2
import numpy as np
import onnx
from tqdm import tqdm

from edge.arrays import Mask, Rect, Rgb, area, iou
from edge.errors import UserError
from edge.segment.archive import PROBE_IMAGE, PROBE_TRASH
from edge.segment.manifest import Agreement, Precision, Variant
from edge.segment.model import PROBE_IOU, Model
from edge.segment.runtime import InferenceError
from export.graphs.convert import GraphError, serialise
from export.labels.frames import spread
from export.package import Draft

log = logging.getLogger(__name__)

SOURCE_IOU = 0.98
VARIANT_IOU = 0.92
VARIANT_AREA_ERROR = 0.07
"""docs/models.md has the accuracy that was measured on each side of these two limits."""
LEAST_FRAMES = 4
"""With trash in them, and not calibrated on, to judge a variant by."""
LEAST_PIXELS = 200
"""Agreeing on fewer trash pixels than this proves nothing."""
_SOURCE_FRAMES = 6
_PROBE_SIDES = (256, 448)
_PROBE_TRIES = 8


def agreement(pairs: Iterable[tuple[Mask, Mask]]) -> Agreement | None:
    """Pairs are (reference, candidate). None if there is too little trash in either to tell."""
    counts = np.array([(area(a), area(b), area(a & b)) for a, b in pairs]).reshape(-1, 3)
    reference, candidate, shared = counts.T
    union = (reference + candidate - shared).sum()
    if union < LEAST_PIXELS:
        return None
    error = np.abs(reference - candidate).sum() / max(reference.sum(), 1)
    return Agreement(iou=round(shared.sum() / union, 4), area_error=round(error, 4), frames=area(reference > 0))


def describe(found: Agreement) -> str:
    return f"IoU {found.iou:.3f} and area error {found.area_error:.1%}, on {found.frames} frames with trash"


def against_source(
    model: Model, reference: Callable[[Rgb], Mask], images: Sequence[Rgb], frames: int = _SOURCE_FRAMES
) -> Agreement | None:
    """Raises UserError if our masks are not the source model's."""
    tried = spread(range(len(images)), frames)
    pairs: list[tuple[Mask, Mask]] = []
    for index in tqdm([*tried, *sorted(set(range(len(images))) - set(tried))], "verifying", leave=False, disable=None):
        if index not in tried and agreement(pairs):  # The rest are needed only if those were empty.
            break
        pairs.append((reference(images[index]), model.segment(images[index]).trash))
    found = agreement(pairs)
    if found is None:
        log.warning(
            "UNVERIFIED: neither the source model nor the export finds trash in the frames tried, so their "
            "agreement proves nothing. Only full precision is written. Give frames with trash to verify it"
        )
    elif found.iou < SOURCE_IOU:
        raise UserError(f"the export disagrees with its source model ({describe(found)}); nothing is written")
    else:
        log.info("fp32 agrees with the source model: %s", describe(found))
    return found


def progress(frames: range, what: str) -> Iterable[int]:
    return tqdm(frames, what, unit="frame", leave=False, disable=None)


class Verifier:
    """A draft, and the frames to prove it on. Those at even places calibrate, and the others judge."""

    def __init__(
        self, draft: Draft, images: Sequence[Rgb], source_frames: int = _SOURCE_FRAMES, known: Sequence[Mask] = ()
    ) -> None:
        """`known` limits the judging to where each frame is labelled: elsewhere a model may answer anything."""
        self.draft = draft
        self.images = images
        self._source_frames = source_frames
        self._known = known
        self.models: dict[Precision, Model] = {"fp32": draft.start()}

    def trash(self, model: Model, index: int, focus: Rect | None = None) -> Mask:
        found = model.segment(self.images[index], focus).trash
        return found & self._known[index] if self._known else found

    @cached_property
    def expected(self) -> list[Mask]:
        """Full precision's trash, on each whole frame."""
        return [self.trash(self.models["fp32"], index) for index in progress(range(len(self.images)), "fp32")]

    def check_source(self, reference: Callable[[Rgb], Mask]) -> bool:
        found = against_source(self.models["fp32"], reference, self.images, self._source_frames)
        self.draft.set_variant("fp32", Variant(agreement=found))
        return found is not None

    def try_variant(
        self,
        precision: Precision,
        build: Callable[[Sequence[Rgb]], Mapping[str, onnx.ModelProto]],
        *,
        calibrates: bool = True,
    ) -> None:
        """Enable a variant if it agrees well enough. `build` gets the frames that it may calibrate on."""
        judges = slice(1, None, 2) if calibrates else slice(None)
        expected = self.expected[judges]
        if sum(mask.any() for mask in expected) < LEAST_FRAMES:
            needed = LEAST_FRAMES * (2 if calibrates else 1)
            log.warning("%s is not built: it takes about %d frames with trash to check it", precision, needed)
            return
        log.info("building %s", precision)
        try:
            self.draft.members |= serialise(precision, build(self.images[::2] if calibrates else []))
            model = self.draft.start(precision)
            masks = (self.trash(model, index) for index in progress(range(len(self.images))[judges], precision))
            found = agreement(zip(expected, masks, strict=True))
        except (GraphError, InferenceError) as error:
            log.warning("%s is left out: %s", precision, error)
            found = None
        enabled = found is not None and found.iou >= VARIANT_IOU and found.area_error <= VARIANT_AREA_ERROR
        self.draft.set_variant(precision, Variant(enabled=enabled, agreement=found))
        if enabled:
            self.models[precision] = model
        if found:
            log.info("%s is %s: against fp32, %s", precision, "enabled" if enabled else "left out", describe(found))

    def add_probe(self, sides: Sequence[int] = _PROBE_SIDES) -> None:
        """Store a small piece of a frame with a non-empty answer, on which all the variants agree."""
        best: tuple[float, Rgb, Mask] | None = None
        fullest = sorted(range(len(self.images)), key=lambda index: -area(self.expected[index]))[:_PROBE_TRIES]
        for image in (_busiest(self.images[i], self.expected[i], side) for side in (*sides, 8192) for i in fullest):
            masks = [model.segment(image).trash for model in self.models.values()]
            score = min(iou(masks[0], mask) for mask in masks) if area(masks[0]) >= LEAST_PIXELS else 0.0
            if score > (best[0] if best else 0):
                best = (score, image, masks[0])
            if score >= (1 + PROBE_IOU) / 2 + 0.03:
                break
        if best is None or best[0] < PROBE_IOU:
            # Without a probe, nothing could vouch for reduced precision on other hardware.
            for precision in set(self.models) - {"fp32"}:
                log.warning("%s is left out: no frame makes a steady probe for it", precision)
                self.draft.set_variant(
                    precision, self.draft.manifest.variants[precision].model_copy(update={"enabled": False})
                )
        if best:
            self.draft.add_array(PROBE_IMAGE, best[1])
            self.draft.add_array(PROBE_TRASH, best[2])


def _busiest(image: Rgb, trash: Mask, side: int) -> Rgb:
    """The square that is nearest to half trash, so that neither "all" nor "nothing" passes."""
    step = 32
    width, height = (min(side, length) for length in image.shape[1::-1])
    sums = cv2.integral(trash.view(np.uint8))
    inside = sums[height:, width:] - sums[:-height, width:] - sums[height:, :-width] + sums[:-height, :-width]
    misses = np.abs(inside[::step, ::step] - width * height / 2)
    row, column = divmod(int(misses.argmin()), misses.shape[1])
    return np.ascontiguousarray(image[Rect(0, 0, width, height).moved(column * step, row * step).slices])
