"""The small picture that the frame checks work on."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from edge.arrays import Array, Rgb, SizeWH, fit, size_of

_LONGEST = 256


@dataclass(frozen=True, eq=False)
class Thumbnail:
    rgb: Rgb

    @classmethod
    def of(cls, image: Rgb, frame_wh: SizeWH) -> Thumbnail:
        """The same size for the same shape of frame, whatever scale the model took it at."""
        size_wh = fit(frame_wh, (_LONGEST, _LONGEST))
        double = cv2.resize(image, (2 * size_wh[0], 2 * size_wh[1]))
        return cls(cv2.resize(double, size_wh, interpolation=cv2.INTER_AREA))

    @property
    def size_wh(self) -> SizeWH:
        return size_of(self.rgb)

    @cached_property
    def grey(self) -> Array:
        return cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY)

    @cached_property
    def roughness(self) -> Array:
        """uint8: the range of levels around each pixel, in whichever channel it is greatest."""
        red, green, blue = cv2.split(cv2.morphologyEx(self.rgb, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)))
        return cv2.max(cv2.max(red, green), blue)

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.rgb.tobytes()).hexdigest()[:16]
