"""A covered or whited-out lens, and things that hide the catchment."""

import cv2
import numpy as np

from edge.arrays import Array, Mask, area
from edge.checks.light import percentile
from edge.checks.registration import text_mask
from edge.checks.thumbnail import Thumbnail

_LEAST_DETAIL, _FADED = 0.002, 0.25
_HIDDEN_SHARE, _WHITED_SHARE = 0.3, 0.4
_SMOOTH, _TEXTURED = 6, 14
_CLIPPED = 250
_SHADOW = 0.3
"""Open water is never this much darker than it was, once the frame's exposure is allowed for."""
_PLAIN, _OTHER_COLOUR = 7, 35
_BLOT_SHARE = 0.01
_FIX = "clean the lens, or clear what hangs before it"
_BLANK = f"the picture shows nothing: the lens is covered, misted or dazzled; {_FIX}"


def blank(thumbnail: Thumbnail) -> str | None:
    """Nothing in it is sharp but burned-in text, which stays so over a covered lens."""
    edge = thumbnail.size_wh[1] // 8
    middle = np.s_[edge : -edge or None]
    detail = thumbnail.roughness > _SMOOTH
    if area(detail) > 0.1 * detail.size:  # More than any text: calm water may have its banks at the very edge.
        return None
    return None if area((detail & ~text_mask(thumbnail.grey))[middle]) > _LEAST_DETAIL * detail.size else _BLANK


def faded(thumbnail: Thumbnail, usual: Thumbnail) -> str | None:
    """For a frame that matches no reference: whether that is because there is next to nothing to see."""
    now, then = (np.mean(own.roughness > _SMOOTH) for own in (thumbnail, usual))
    return _BLANK if now < _FADED * then else None


def hidden(thumbnail: Thumbnail, catchment: Mask, scenery: Mask, usual: Thumbnail | None) -> str | None:
    """`usual` is the view in similar light. Water is smooth too, so smoothness alone never counts."""
    smooth = thumbnail.roughness <= _SMOOTH
    if area(smooth & catchment) < _HIDDEN_SHARE * area(catchment):
        return None
    covered = thumbnail.grey >= _CLIPPED
    if area(covered & smooth & catchment) >= _WHITED_SHARE * area(catchment):
        return "much of the catchment is whited out; shade the lens from the sun"
    # Exposure is judged by the brightest parts, which a dark thing in front leaves alone.
    bright = percentile(thumbnail.grey, 0.9)
    if usual is None:
        covered = thumbnail.grey < min(0.15 * bright, 25)
    else:
        gain = bright / max(percentile(usual.grey, 0.9), 1)
        covered = thumbnail.grey < min(_SHADOW * gain * percentile(usual.grey, 0.5, catchment), 45)
        covered |= _foreign(thumbnail, usual, smooth & (thumbnail.grey < _CLIPPED), catchment, scenery)
    share = area(covered & smooth & catchment) / area(catchment)
    return f"something hides {share:.0%} of the catchment; {_FIX}" if share >= _HIDDEN_SHARE else None


def _foreign(thumbnail: Thumbnail, usual: Thumbnail, smooth: Mask, catchment: Mask, scenery: Mask) -> Mask:
    """Plain patches, not of the water's colour, that either blot out fixed scenery or have no grain at all."""
    fixed = (usual.roughness >= _TEXTURED) & scenery
    flat = (thumbnail.roughness == 0) & (usual.roughness > 0)
    found, least = np.zeros_like(smooth), _HIDDEN_SHARE / 3 * area(catchment)
    if area(fixed & smooth) < _BLOT_SHARE * smooth.size and area(flat & catchment) < least:
        return found
    patches: Array = cv2.connectedComponents(smooth.view(np.uint8), connectivity=4)[1]
    for number in np.flatnonzero(np.bincount(patches[catchment & smooth]) >= least):
        patch = patches == number
        colour, spread = _colours(thumbnail, patch)
        blots = area(fixed & patch) >= _BLOT_SHARE * smooth.size and area(patch) < 0.9 * smooth.size
        if spread.max() > _PLAIN or not (blots or area(flat & patch) > 0.8 * area(patch)):
            continue
        # What the water would look like in this light, going by how the rest of the picture has changed.
        rest = ~patch & (fixed if area(fixed & ~patch) > _BLOT_SHARE * smooth.size else True)
        (now, now_spread), (then, then_spread) = _colours(thumbnail, rest), _colours(usual, rest)
        water = patch & catchment & (usual.roughness <= _SMOOTH)
        was, _ = _colours(usual, water if area(water) > 0.1 * least else catchment)
        expected = now + (was - then) * min((now_spread.mean() + 1) / (then_spread.mean() + 1), 1.5)
        if np.abs(colour - expected).max() >= _OTHER_COLOUR:
            found |= patch
    return found


def _colours(thumbnail: Thumbnail, where: Mask) -> tuple[Array, Array]:
    """Each channel's mean and spread."""
    mean, spread = cv2.meanStdDev(thumbnail.rgb, mask=where.view(np.uint8))
    return mean.ravel(), spread.ravel()
