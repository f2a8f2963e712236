"""Plain pixels under a short header, which is how streams, videos and arrays hand a frame over."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

_HEADER = re.compile(rb"P6 (\d+) (\d+) 255\n")


def as_ppm(rgb: NDArray[Any]) -> bytes:
    return b"".join([b"P6 %d %d 255\n" % (rgb.shape[1], rgb.shape[0]), np.ascontiguousarray(rgb).data])


def from_ppm(data: bytes) -> NDArray[Any] | None:
    """None unless `as_ppm` wrote it."""
    if not (header := _HEADER.match(data)):
        return None
    width, height = map(int, header.groups())
    return np.frombuffer(data, np.uint8, height * width * 3, header.end()).reshape(height, width, 3).copy()
