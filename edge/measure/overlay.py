"""A picture of what was measured, for a person to check."""

import struct
import textwrap
import zlib
from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Mask, Rect, Rgb, SizeWH, resize_mask, size_of
from edge.measure.coverage import Measurement
from edge.measure.layout import Layout

Colour = tuple[int, int, int]

IN_SYSTEM, OUT_SYSTEM, BOOM = (255, 221, 0), (255, 64, 160), (20, 40, 255)
UNRECOGNISED = (255, 0, 0)
_REGION, _CATCHMENT = (255, 255, 255), (0, 255, 200)
LEGEND = "yellow: in-system trash; pink: downstream trash; blue: boom; red: not recognised; green outline: catchment"
_HEADER = struct.Struct("<6H")


class OverlayMasks(NamedTuple):
    """The masks of an overlay. They are stored packed, and drawn only when somebody looks."""

    region: Mask
    catchment: Mask
    boom: Mask
    trash: Mask
    in_system: Mask
    unrecognised: Mask

    @classmethod
    def of(cls, measurement: Measurement, unrecognised: Mask | None = None) -> OverlayMasks:
        """`unrecognised` may be of any size."""
        layout, found = measurement.layout, measurement.found
        nothing = np.zeros_like(found.trash)
        boom = nothing if found.barrier is None else found.barrier
        doubted = nothing if unrecognised is None else resize_mask(unrecognised, size_of(nothing)) & layout.catchment
        return cls(layout.region, layout.catchment, boom, found.trash, measurement.in_system, doubted)

    @classmethod
    def outlines(cls, layout: Layout) -> OverlayMasks:
        return cls(layout.region, layout.catchment, *[np.zeros_like(layout.region)] * 4)

    def pack(self, rect: Rect) -> bytes:
        """`rect` holds the region."""
        bits = b"".join(np.packbits(mask[rect.slices], axis=1).tobytes() for mask in self)
        return _HEADER.pack(*size_of(self.region), *rect) + zlib.compress(bits, 1)

    @classmethod
    def unpack(cls, data: bytes, size_wh: SizeWH) -> OverlayMasks:
        width, height, *edges = _HEADER.unpack_from(data)
        rect, masks = Rect(*edges), np.zeros((len(cls._fields), height, width), bool)
        packed = np.frombuffer(zlib.decompress(data[_HEADER.size :]), np.uint8)
        bits = packed.reshape(-1, rect.size_wh[1], -(-rect.size_wh[0] // 8))  # Older readings lack the last mask.
        masks[: len(bits), rect.slices[0], rect.slices[1]] = np.unpackbits(bits, axis=2, count=rect.size_wh[0])
        return cls(*(resize_mask(mask, size_wh) for mask in masks))

    def draw(self, image: Rgb) -> Rgb:
        boom, trash = self.boom & self.region, self.trash & self.region
        layers = [(boom, BOOM), (trash, OUT_SYSTEM), (self.in_system, IN_SYSTEM), (self.unrecognised, UNRECOGNISED)]
        picture = tint(image, layers)
        for mask, colour in ((self.region, _REGION), (self.catchment, _CATCHMENT)):
            outlines, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
            cv2.drawContours(picture, outlines, -1, colour, max(1, round(max(image.shape[:2]) / 640)))
        return picture


def tint(image: Rgb, layers: Iterable[tuple[Mask | None, Colour]]) -> Rgb:
    """Later layers cover earlier ones."""
    painted = image.copy()
    for mask, colour in layers:
        if mask is not None:
            painted[mask] = colour
    return cv2.addWeighted(image, 0.5, painted, 0.5, 0)


def with_caption(image: Rgb, text: str) -> Rgb:
    """Written across the top, on as many lines as it takes."""
    picture = image.copy()
    size = max(max(image.shape[:2]) / 1280, 0.4)
    (em, height), below = cv2.getTextSize("n", cv2.FONT_HERSHEY_SIMPLEX, size, 1)
    for number, line in enumerate(textwrap.wrap(text, max(image.shape[1] // em, 1))):
        top = number * (height + below + 12)
        (width, _), _ = cv2.getTextSize(line, cv2.FONT_HERSHEY_SIMPLEX, size, 1)
        picture[top : top + height + below + 12, : width + 12] = 0
        cv2.putText(picture, line, (6, top + height + 6), cv2.FONT_HERSHEY_SIMPLEX, size, _REGION, 1, cv2.LINE_AA)
    return picture
