"""Drawn sun and drawn evening. They share no code with the light that training draws, so they are new to a model."""

import cv2
import numpy as np
from numpy.random import Generator

from edge.arrays import Array, Rgb, size_of

_GAMMA = 2.2
_SUNLIGHT = np.array([2.1, 1.9, 1.6], np.float32)
_SKYLIGHT = np.array([0.25, 0.3, 0.4], np.float32)
_EVENING_LIGHT = np.array([0.5, 0.3, 0.17], np.float32)
_SHADOWS = 3
_GLINTS = 1000
_WIDTH = 640
"""Blur is in pixels of a picture that is this wide."""


def sun(image: Rgb, rng: Generator) -> Rgb:
    """Twice the light, the hard shadows of three beams, and glints on all that is lit."""
    width, height = size_of(image)
    shade = np.zeros((height, width), np.float32)
    for start, end in rng.integers((width, height), size=(_SHADOWS, 2, 2)).tolist():
        cv2.line(shade, start, end, 1, round(rng.uniform(0.02, 0.2) * width))
    shade = _blur(shade, 1)[..., None]
    points = (rng.random((height, width)) < _GLINTS / (width * height)).astype(np.float32)
    glints = 6 * (width / _WIDTH) ** 2 * _blur(points, 0.8)[..., None]
    return _to_bytes(_to_light(image) * (_SUNLIGHT + shade * (_SKYLIGHT - _SUNLIGHT)) + glints * (1 - shade))


def evening(image: Rgb, rng: Generator) -> Rgb:
    """A third of the light, orange, and fading towards the bottom. The picture is soft and grainy."""
    fading = np.linspace(1.5, 0.6, len(image), dtype=np.float32)[:, None, None]
    dim = _blur(_to_bytes(_to_light(image) * _EVENING_LIGHT * fading), 0.6)
    return cv2.add(dim, 3 * rng.standard_normal(image.shape, np.float32), dtype=cv2.CV_8U)


def _blur(image: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(image, (0, 0), sigma * image.shape[1] / _WIDTH)


def _to_light(image: Rgb) -> Array:
    return cv2.LUT(image, np.linspace(0, 1, 256, dtype=np.float32) ** _GAMMA)


def _to_bytes(light: Array) -> Rgb:
    return cv2.convertScaleAbs(cv2.pow(light, 1 / _GAMMA), alpha=255)
