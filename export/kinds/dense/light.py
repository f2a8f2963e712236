"""Other light and weather for a training crop, since a site is labelled in one kind and measured in all."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from edge.arrays import Rgb
from export.kinds.dense.painting import blend, noise


def relight(image: Rgb, rng: Generator, relit: float) -> Rgb:
    """`image` is square. With a chance of 1 - `relit`, it only gets the usual change of colour."""
    if rng.random() >= relit:
        return _usual_colours(image, rng)
    for effect, share in _EFFECTS.items():
        if rng.random() < share:
            image = effect(image, rng)
    return image


def _shadows(image: Rgb, rng: Generator) -> Rgb:
    """Direct sun, with bluish shade whose edges are hard or soft."""
    side = len(image)
    shapes = noise(rng, side, *rng.uniform(2, 7, 2)) + rng.uniform(0, 0.3) * noise(rng, side, side / 6, side / 6)
    shade = (shapes + rng.uniform(-0.7, 0.7)) * np.exp(rng.uniform(0.5, 3.5))
    sun = rng.uniform(1, 1.5)
    gains = sun * rng.uniform(0.3, 0.8) * np.exp(np.array([-1, 0, 1]) * rng.uniform(0, 0.15))
    return blend(cv2.convertScaleAbs(image, alpha=sun), cv2.transform(image, np.diag(gains)), shade)


def _relief(image: Rgb, rng: Generator) -> Rgb:
    """Slanting light, which shows every wave and bump."""
    side = len(image)
    gain = np.exp(noise(rng, side, *side / rng.uniform(2, 10, 2)) * rng.uniform(0.05, 0.25))
    return cv2.multiply(image, cv2.merge([gain] * 3), dtype=cv2.CV_8U)


def _glints(image: Rgb, rng: Generator) -> Rgb:
    """A field of small white flecks. It lies on trash as on water, since wet plastic glints too."""
    side = len(image)
    ripples = noise(rng, side, side / rng.uniform(2, 7), side / rng.uniform(1.5, 4))
    flecks = (ripples + 0.8 * noise(rng, side, 4, 4) - rng.uniform(0.8, 2.4)) * rng.uniform(1, 4)
    return blend(image, np.full_like(image, 255), flecks)


def _usual_colours(image: Rgb, rng: Generator) -> Rgb:
    return _recolour(image, rng.uniform(-0.3, 0.2) + rng.uniform(-0.1, 0.07, 3), rng.uniform(0.75, 1.2))


def _strange_colours(image: Rgb, rng: Generator) -> Rgb:
    """As at dusk, or on a river never seen."""
    return _recolour(image, rng.uniform(-0.55, 0.3) + rng.uniform(-0.35, 0.25, 3), rng.uniform(0.35, 1.45))


def _recolour(image: Rgb, log_gains: np.ndarray, saturation: float) -> Rgb:
    return cv2.transform(image, np.exp(log_gains)[:, None] * (saturation * np.eye(3) + (1 - saturation) / 3))


def _fog(image: Rgb, rng: Generator) -> Rgb:
    share = rng.uniform(0, 0.5)
    return cv2.convertScaleAbs(image, alpha=1 - share, beta=share * rng.uniform(150, 240))


def _tone_curve(image: Rgb, rng: Generator) -> Rgb:
    levels = np.linspace(0, 1, 256) ** np.exp(rng.uniform(-0.5, 0.5))
    middle = levels[int(image[::8, ::8].mean())]
    levels = middle + (levels - middle) * np.exp(rng.uniform(-0.3, 0.6))
    return cv2.LUT(image, (255 * levels.clip(0, 1)).round().astype(np.uint8))


def _glare(image: Rgb, rng: Generator) -> Rgb:
    side = len(image)
    x, y = (np.exp(-(((np.arange(side) - rng.uniform(0, side)) / rng.uniform(5, 50)) ** 2)) for _ in "xy")
    return cv2.add(image, cv2.merge([(rng.uniform(50, 200) * np.outer(y, x)).astype(np.uint8)] * 3))


def _rain(image: Rgb, rng: Generator) -> Rgb:
    side = len(image)
    lines = rng.uniform(0, side, (side**2 // 300, 1, 2)) + np.array([[0, 0], [rng.uniform(-5, 5), 12]])
    streaks = cv2.polylines(image.copy(), list(lines.astype(np.int32)), False, (230, 230, 230))
    return cv2.addWeighted(image, 0.8, streaks, 0.2, 0)


def _blur(image: Rgb, rng: Generator) -> Rgb:
    return cv2.GaussianBlur(image, (0, 0), rng.uniform(0.3, 0.9))


def _sharpen(image: Rgb, rng: Generator) -> Rgb:
    amount = rng.uniform(0.3, 1.5)
    return cv2.addWeighted(image, 1 + amount, cv2.GaussianBlur(image, (0, 0), rng.uniform(1, 3)), -amount, 0)


def _grain(image: Rgb, rng: Generator) -> Rgb:
    grain = rng.integers(-128, 128, image.shape, np.int8)
    return cv2.addWeighted(image, 1, grain, rng.uniform(0, 0.055), 0, dtype=cv2.CV_8U)


_EFFECTS: dict[Callable[[Rgb, Generator], Rgb], float] = {
    _shadows: 0.25,
    _relief: 0.15,
    _glints: 0.25,
    _usual_colours: 1,
    _strange_colours: 0.25,
    _fog: 0.25,
    _tone_curve: 0.3,
    _glare: 0.1,
    _rain: 0.06,
    _blur: 0.1,
    _sharpen: 0.1,
    _grain: 0.5,
}
"""In the order in which they happen to light, each with the share of crops that gets it."""
