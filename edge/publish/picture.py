"""A kept picture with its overlay, small enough for a weak link."""

from pathlib import Path

from edge.arrays import Rect, at_most
from edge.capture.decode import CorruptFrame, Frame, encode_jpeg
from edge.measure.overlay import OverlayMasks
from edge.store.pictures import Marked

STRIP_PX = 160
"""The longer side of a picture in the month's report."""
_QUALITY = 70


def render(data_dir: Path, picture: Marked, longest: int, *, region_only: bool = False) -> bytes | None:
    """None if the file is gone. With `region_only`, nothing outside the region shows, such as people on the bank."""
    try:
        frame = Frame.parse((data_dir / picture.path).read_bytes())
        size_wh = at_most(frame.size_wh, longest)
        image = frame.pixels(size_wh)
    except OSError, CorruptFrame:
        return None
    if not picture.marks:
        return None if region_only else encode_jpeg(image, _QUALITY)
    marks = OverlayMasks.unpack(picture.marks, size_wh)
    image = marks.draw(image)
    if region_only:
        image = (image * marks.region[..., None])[Rect.around(marks.region).slices]
    return encode_jpeg(image, _QUALITY) if image.size else None
