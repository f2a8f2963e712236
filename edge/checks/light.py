"""Night, infrared, and decodes that came out grey."""

import cv2
import numpy as np

from edge.arrays import Array, Mask, area
from edge.checks.thumbnail import Thumbnail

_NIGHT_BRIGHTNESS, _BLACK_BRIGHTNESS = 28, 10
"""Grey levels that the brightest tenth of the catchment must reach: by day, and for a model that knows infrared."""
_GREY_CHROMA = 3
"""The dullest day frame in the test data reaches 14 in a tenth of its pixels. Infrared frames have 0."""
_COLOURLESS_SHARE = 0.98
"""At dusk, grey water has no colour either, but a rail or a bank still has. Coloured text takes less room."""
_FLAT_SHARE = 0.15


def percentile(brightnesses: Array, share: float, where: Mask | None = None) -> int:
    """Of uint8 values, by counting."""
    counts = cv2.calcHist(
        [brightnesses], [0], None if where is None else where.view(np.uint8), [256], [0, 256]
    ).cumsum()
    return int(np.searchsorted(counts, share * counts[-1]))


def decoded_grey(thumbnail: Thumbnail, catchment: Mask) -> str | None:
    """A decoder paints what it never received with exactly mid grey."""
    filler = cv2.inRange(thumbnail.rgb, (126,) * 3, (131,) * 3).astype(bool) & (thumbnail.roughness == 0)
    if area(filler & catchment) < _FLAT_SHARE * area(catchment):
        return None
    return "much of the picture is flat grey, as a decoder leaves it when data is lost; check the camera's link"


def too_dark(thumbnail: Thumbnail, catchment: Mask, *, knows_infrared: bool) -> str | None:
    brightness = percentile(thumbnail.grey, 0.9, catchment)
    if brightness >= (_BLACK_BRIGHTNESS if knows_infrared else _NIGHT_BRIGHTNESS):
        return None
    return f"the water is too dark to read (grey level {brightness}); if it is day, check the lens and exposure"


def is_infrared(thumbnail: Thumbnail) -> bool:
    """Grey, or with the cut filter out, pink: either way, all its colours lie on one line."""
    half = cv2.resize(thumbnail.rgb, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_NEAREST)
    red, green, blue = cv2.split(half)
    grey = cv2.cvtColor(half, cv2.COLOR_RGB2GRAY)
    chroma = cv2.subtract(cv2.max(cv2.max(red, green), blue), cv2.min(cv2.min(red, green), blue))
    least_chroma = np.clip(percentile(grey, 0.9) // 40, 1, _GREY_CHROMA)  # Dusk dulls colour too.
    if percentile(chroma, _COLOURLESS_SHARE) <= least_chroma:
        return True
    lit = (grey > 20) & (grey < 235)
    pink = (cv2.subtract(red, green) > 3) & (blue >= green) & lit
    if area(pink) < 0.9 * area(lit) or not lit.any():
        return False
    # A dawn is pink too, but leaves and rust keep colours of their own. Under infrared they do not.
    colours = half[lit].astype(np.float32)
    if len(colours) < 2:
        return False
    spreads = np.sqrt(np.abs(np.linalg.eigvalsh(np.cov(colours.T))))
    tint = float((colours[:, 0] - colours[:, 1]).mean() / colours[:, 1].mean())
    return bool(spreads[1] < 0.1 * spreads[2] or tint > 0.35)
