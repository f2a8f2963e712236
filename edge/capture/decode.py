"""The one decoder, for live frames, uploads and labelled pictures alike. It refuses whatever is damaged."""

import io
import warnings
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import simplejpeg
from PIL import ExifTags, Image

from edge.arrays import Rgb, SizeWH, size_of
from edge.capture import jpeg_layout
from edge.capture.jpeg_repair import repair_jpeg
from edge.capture.limits import MAX_IMAGE_BYTES, MAX_IMAGE_PIXELS, MAX_SCANS, MIN_IMAGE_SIDE
from edge.capture.ppm import from_ppm

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff"})
_TOO_MANY_PIXELS = f"the picture is over the limit of {MAX_IMAGE_PIXELS // 10**6} megapixels"

# EXIF orientation: whether to transpose, then OpenCV's code for the flip that follows.
_UPRIGHT: dict[object, tuple[bool, int | None]] = {
    2: (False, 1), 3: (False, -1), 4: (False, 0), 5: (True, None), 6: (True, 1), 7: (True, -1), 8: (True, 0),
}  # fmt: skip

# Our own limit on pixels is stricter, and odd EXIF blocks are no reason to print.
warnings.filterwarnings("ignore", module=r"PIL\.")


class CorruptFrame(Exception):
    """The bytes are not a whole picture."""


@dataclass(frozen=True)
class Frame:
    """An encoded picture whose header has been read. Damage further in shows when `pixels` decodes it."""

    data: bytes
    size_wh: SizeWH
    """Once turned upright."""
    orientation: object = 1
    exif_time: str | None = None
    exif_offset: str | None = None

    @classmethod
    def parse(cls, data: bytes) -> Frame:
        if not data:
            raise CorruptFrame("the picture is empty")
        if len(data) > MAX_IMAGE_BYTES:
            raise CorruptFrame(f"the picture is over the limit of {MAX_IMAGE_BYTES // 10**6} MB")
        if data[:200].lstrip(b"\xef\xbb\xbf \t\r\n")[:1] in (b"<", b"{", b"["):
            raise CorruptFrame("this is a page of text, not a picture; check the camera's URL and login")
        try:
            with _open(data) as image:
                width, height = image.size
                progressive = bool(image.info.get("progressive"))
                # Pillow would decode a whole PNG to look for EXIF after its pixels.
                exif = image.getexif() if "exif" in image.info else Image.Exif()
                details = exif.get_ifd(ExifTags.IFD.Exif)
        except Image.DecompressionBombError:
            raise CorruptFrame(_TOO_MANY_PIXELS) from None
        except Exception as error:  # Pillow's parsers raise many types.
            raise CorruptFrame("this is not a picture, or its header is damaged") from error
        if width * height > MAX_IMAGE_PIXELS:
            raise CorruptFrame(_TOO_MANY_PIXELS)
        if progressive and jpeg_layout.has_more_scans(data, MAX_SCANS):  # Each is a pass over the whole picture.
            raise CorruptFrame(f"the picture is over the limit of {MAX_SCANS} progressive scans")
        if min(width, height) < MIN_IMAGE_SIDE:
            raise CorruptFrame(f"the picture is only {width}x{height} pixels")
        orientation = exif.get(ExifTags.Base.Orientation)
        turned, _ = _UPRIGHT.get(orientation, (False, None))
        time = details.get(ExifTags.Base.DateTimeOriginal) or exif.get(ExifTags.Base.DateTime)
        offset = details.get(ExifTags.Base.OffsetTimeOriginal)
        texts = (value if isinstance(value, str) else None for value in (time, offset))
        return cls(data, (height, width) if turned else (width, height), orientation, *texts)

    @property
    def is_jpeg(self) -> bool:
        return self.data.startswith(jpeg_layout.SIGNATURE)

    def pixels(self, size_wh: SizeWH | None = None) -> Rgb:
        """The upright picture at its own size or, bilinearly as Ultralytics does it, at `size_wh`."""
        size_wh = size_wh or self.size_wh
        spare = min(self.size_wh[0] / size_wh[0], self.size_wh[1] / size_wh[1])
        # A JPEG decodes faster at a half, a quarter or an eighth, and every byte is still checked.
        shrink = next((n for n in (8, 4, 2) if spare >= n), 1)
        turned, flip = _UPRIGHT.get(self.orientation, (False, None))
        stored_wh = self.size_wh[::-1] if turned else self.size_wh
        try:
            image = _decode_jpeg(self.data, stored_wh, shrink) if self.is_jpeg else _decode_other(self.data)
        except Exception as error:
            raise CorruptFrame(f"the picture is cut short or damaged ({error})") from error
        if turned:
            image = cv2.transpose(image)
        if flip is not None:
            image = cv2.flip(image, flip)
        if size_of(image) == size_wh:
            return image
        # A reduced decode has smoothed already: bicubic keeps the detail that bilinear would from full size.
        reduced = shrink > 1 and self.is_jpeg
        return cv2.resize(image, size_wh, interpolation=cv2.INTER_CUBIC if reduced else cv2.INTER_LINEAR)

    def verify(self) -> None:
        """Decode as cheaply as still finds damage."""
        self.pixels((max(1, self.size_wh[0] // 10), max(1, self.size_wh[1] // 10)))

    def as_jpeg(self) -> bytes:
        return self.data if self.is_jpeg else encode_jpeg(self.pixels(), quality=95)


def read_picture(path: Path) -> bytes:
    """A file's bytes, stopping just past the limit."""
    with path.open("rb") as file:
        return file.read(min(path.stat().st_size, MAX_IMAGE_BYTES) + 1)


def encode_jpeg(image: Rgb, quality: int = 88) -> bytes:
    return bytes(simplejpeg.encode_jpeg(np.ascontiguousarray(image), quality, colorsubsampling="420"))


def encode_png(image: Rgb) -> bytes:
    return cv2.imencode(".png", cv2.cvtColor(image, cv2.COLOR_RGB2BGR))[1].tobytes()


def _open(data: bytes) -> Image.Image:
    formats = ["JPEG"] if data.startswith(jpeg_layout.SIGNATURE) else ["PNG", "PPM", "BMP", "WEBP", "TIFF"]
    return Image.open(io.BytesIO(data), formats=formats)


def _decode_jpeg(data: bytes, size_wh: SizeWH, shrink: int) -> Rgb:
    if jpeg_layout.has_hole(data):
        raise ValueError("a part of it is filled with zeros")
    width, height = (-(-side // shrink) for side in size_wh)
    try:
        image: Rgb = simplejpeg.decode_jpeg(data, min_width=width, min_height=height, strict=True)
    except ValueError:  # Many cameras draw a warning on every frame.
        image = simplejpeg.decode_jpeg(repair_jpeg(data), min_width=width, min_height=height, strict=False)
    return image


def _decode_other(data: bytes) -> Rgb:
    if (pixels := from_ppm(data)) is not None:
        return pixels
    with _open(data) as image:
        image.verify()  # Checks a PNG's checksums, which loading does not.
    with _open(data) as image:
        if image.mode.startswith("I;16"):  # Converting would clip it to white.
            return np.dstack([(np.asarray(image) >> 8).astype(np.uint8)] * 3)
        return np.array(image.convert("RGB"))
