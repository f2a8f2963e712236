"""Drawn weather. Each kind takes a picture, its catchment and a random generator, which sets how strong it is."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from edge.arrays import Array, Mask, Rgb, size_of
from edge.capture.decode import Frame, encode_jpeg

Weather = Callable[[Rgb, Mask, Generator], Rgb]
Colour = tuple[float, float, float]

_CLOUD: Colour = (208, 211, 215)
_WIDTH = 1280
"""Lengths in this file are in pixels of a picture that is this wide."""


def haze(image: Rgb, _: Mask, rng: Generator) -> Rgb:
    return _veil(image, rng.uniform(0.12, 0.3), _CLOUD)


def dull_light(image: Rgb, _: Mask, rng: Generator) -> Rgb:
    return _expose(image, rng.uniform(0.6, 0.8))


def warm_light(image: Rgb, _: Mask, rng: Generator) -> Rgb:
    shift = rng.uniform(0.06, 0.14)
    return _expose(image, (1 + shift, 1, 1 - shift))


def softness(image: Rgb, _: Mask, rng: Generator) -> Rgb:
    return _blur(image, rng.uniform(0.6, 1.1))


def cool_light(image: Rgb, _: Mask, rng: Generator) -> Rgb:
    shift = rng.uniform(0.05, 0.12)
    return _expose(image, (1 - shift, 1, 1 + shift))


def bright_light(image: Rgb, _: Mask, rng: Generator) -> Rgb:
    return _expose(image, rng.uniform(1.1, 1.25))


def drizzle(image: Rgb, _: Mask, rng: Generator) -> Rgb:
    return _veil(_streaks(image, 300, 0.15, rng), rng.uniform(0.05, 0.15), _CLOUD)


def mist(image: Rgb, _: Mask, rng: Generator) -> Rgb:
    return _grain(_veil(_blur(image, rng.uniform(0.3, 1.2)), rng.uniform(0.45, 0.65), _CLOUD), 1.5, rng)


def fog(image: Rgb, _: Mask, rng: Generator) -> Rgb:
    return _grain(_veil(_blur(image, rng.uniform(0.5, 2)), rng.uniform(0.68, 0.86), _CLOUD), 1.5, rng)


def drops(image: Rgb, _: Mask, rng: Generator) -> Rgb:
    """On the glass: each is a disc that shows the scene far out of focus."""
    width, height = size_of(image)
    wet = np.zeros((height, width), np.float32)
    for x, y, radius in rng.uniform((0, 0, 0.02 * width), (width, height, 0.07 * width), (rng.integers(40, 130), 3)):
        cv2.circle(wet, (round(x), round(y)), round(radius), 1, -1)
    return _mix(image, _veil(_blur(image, rng.uniform(4, 10)), 0.1, _CLOUD), _blur(wet, 4))


def dusk(image: Rgb, _: Mask, rng: Generator) -> Rgb:
    gain = rng.uniform(0.22, 0.42)
    return _grain(_expose(_blur(image, rng.uniform(0.3, 1.2)), (0.85 * gain, 0.95 * gain, 1.15 * gain)), 3, rng)


def low_sun(image: Rgb, catchment: Mask, rng: Generator) -> Rgb:
    """It shines into the lens from above the catchment, and its flare lies over all that is near."""
    x, y = _middle(catchment)
    flare = _spot(image, (x + rng.uniform(-0.2, 0.2), y - rng.uniform(0, 0.3)), rng.uniform(0.25, 0.45))
    return _mix(_expose(image, (1.1, 0.95, 0.75)), np.full_like(image, (255, 225, 170)), rng.uniform(0.6, 0.9) * flare)


def colour_cast(image: Rgb, _: Mask, rng: Generator) -> Rgb:
    shift = rng.uniform(0.3, 0.5)
    red, green, blue = rng.permutation([1 + shift, 1 - shift / 3, 1 - shift])
    return _expose(image, (red, green, blue))


def fog_bank(image: Rgb, catchment: Mask, rng: Generator) -> Rgb:
    """It lies on the water in patches, and leaves most of the scenery clear."""
    low = _blur(catchment.astype(np.float32), 50)
    thickness = low / low.max() * rng.uniform(0.6, 0.9) * (1 + 0.2 * _field(image, 6, rng))
    return _mix(image, np.full_like(image, _CLOUD), thickness.clip(0, 0.92))


def downpour(image: Rgb, _: Mask, rng: Generator) -> Rgb:
    sheets = _veil(_blur(image, rng.uniform(1.2, 2.5)), rng.uniform(0.3, 0.5), (130, 135, 142))
    return _grain(_streaks(sheets, 3000, 0.3, rng), 3, rng)


def lost_focus(image: Rgb, _: Mask, rng: Generator) -> Rgb:
    return _grain(_blur(image, rng.uniform(2.5, 6)), 1.5, rng)


def condensation(image: Rgb, catchment: Mask, rng: Generator) -> Rgb:
    """A patch of it inside the housing."""
    patch = 1.6 * _spot(image, _middle(catchment), rng.uniform(0.15, 0.35))
    return _mix(image, _veil(_blur(image, rng.uniform(3, 7)), 0.3, _CLOUD), patch.clip(0, 1))


def smoke(image: Rgb, _: Mask, rng: Generator) -> Rgb:
    thickness = rng.uniform(0.5, 0.75) * (1 + 0.2 * _field(image, 5, rng))
    return _mix(image, np.full_like(image, (125, 108, 90)), thickness.clip(0, 0.92))


def overexposure(image: Rgb, _: Mask, rng: Generator) -> Rgb:
    return _expose(image, rng.uniform(1.9, 2.8))


def hard_shadows(image: Rgb, _: Mask, rng: Generator) -> Rgb:
    """Direct sun: warm and bright where it falls, dark and blue in the shade."""
    shade = _blur((_field(image, 5, rng) > 0.3).astype(np.float32), 2)
    sun, dim = rng.uniform(1.35, 1.7), rng.uniform(0.35, 0.55)
    return _mix(_expose(image, (1.08 * sun, sun, 0.85 * sun)), _expose(image, (0.9 * dim, dim, 1.15 * dim)), shade)


def passing_cloud(image: Rgb, _: Mask, rng: Generator) -> Rgb:
    return _mix(image, _expose(image, rng.uniform(0.65, 0.8)), (0.5 + _field(image, 3, rng)).clip(0, 1))


def sensor_noise(image: Rgb, _: Mask, rng: Generator) -> Rgb:
    return _grain(image, rng.uniform(2, 5), rng)


def weak_link(image: Rgb, _: Mask, rng: Generator) -> Rgb:
    """The camera saves its pictures smaller."""
    return Frame.parse(encode_jpeg(image, int(rng.integers(35, 60)))).pixels()


def distant_fog(image: Rgb, catchment: Mask, rng: Generator) -> Rgb:
    """It thickens with distance, which is up the picture, from the catchment's near edge."""
    rows = np.arange(len(image))
    distance = np.maximum(np.flatnonzero(catchment.any(1)).max() - rows, 0) / len(image)
    thickness = 1 - np.exp(-rng.uniform(3, 8) * (distance + 0.05))
    return _grain(_mix(image, np.full_like(image, _CLOUD), np.tile(thickness[:, None], image.shape[1])), 1.5, rng)


def snow(image: Rgb, _: Mask, rng: Generator) -> Rgb:
    flakes = np.zeros(image.shape[:2], np.float32)
    for x, y, radius in rng.uniform((0, 0, 1), (*size_of(image), 0.005 * image.shape[1]), (2500, 3)):
        cv2.circle(flakes, (round(x), round(y)), round(radius), 0.8, -1)
    return _mix(_veil(image, rng.uniform(0.25, 0.45), _CLOUD), np.full_like(image, 240), _blur(flakes, 1.5))


def mud_on_glass(image: Rgb, _: Mask, rng: Generator) -> Rgb:
    splashes = _blur((_field(image, 14, rng) > rng.uniform(0.2, 0.7)).astype(np.float32), 12)
    return _grain(_mix(image, np.full_like(image, (92, 78, 60)), 0.9 * splashes), 1.5, rng)


def shaking(image: Rgb, _: Mask, rng: Generator) -> Rgb:
    """A gust moves the mast during the exposure."""
    length = round(rng.uniform(9, 20) * image.shape[1] / _WIDTH)
    return _grain(cv2.blur(image, (length, 1) if rng.random() < 0.5 else (1, length)), 1.5, rng)


def street_lamp(image: Rgb, catchment: Mask, rng: Generator) -> Rgb:
    x, y = _middle(catchment)
    pool = _spot(image, (x + rng.uniform(-0.2, 0.2), y), rng.uniform(0.2, 0.4))
    return _grain(_mix(_expose(image, 0.15), _expose(image, (1, 0.75, 0.4)), pool), 4, rng)


def sun_on_water(image: Rgb, catchment: Mask, rng: Generator) -> Rgb:
    """Its glare burns out a part of the catchment."""
    places = np.argwhere(catchment) / catchment.shape
    y, x = places[rng.integers(len(places))]
    return _mix(image, np.full_like(image, 255), (1.3 * _spot(image, (x, y), rng.uniform(0.06, 0.14))).clip(0, 1))


def cobweb(image: Rgb, _: Mask, rng: Generator) -> Rgb:
    """Pale threads before the lens, too near to be sharp."""
    threads = np.zeros(image.shape[:2], np.float32)
    for start, end in (rng.uniform(-0.3, 1.3, (rng.integers(15, 40), 2, 2)) * size_of(image)).astype(int).tolist():
        cv2.line(threads, start, end, rng.uniform(0.3, 0.8), round(rng.uniform(0.005, 0.025) * image.shape[1]))
    return _grain(_mix(image, np.full_like(image, 215), _blur(threads, 6)), 1.5, rng)


def branch(image: Rgb, catchment: Mask, rng: Generator) -> Rgb:
    """Leaves that the wind has pushed between the camera and the catchment."""
    leaves, cover = image.copy(), np.zeros(image.shape[:2], np.float32)
    places = rng.normal(_middle(catchment), rng.uniform(0.08, 0.2), (rng.integers(25, 60), 2)) * size_of(image)
    for centre in places.tolist():
        length = rng.uniform(0.05, 0.1) * image.shape[1]
        leaf = (centre, (length, 0.45 * length), rng.uniform(0, 180))
        cv2.ellipse(leaves, leaf, (np.array([55, 90, 40]) * rng.uniform(0.5, 1.5)).tolist(), -1)
        cv2.ellipse(cover, leaf, 1, -1)
    return _grain(_mix(image, _blur(leaves, 3), _blur(cover, 3)), 1.5, rng)


MILD: tuple[Weather, ...] = (haze, dull_light, warm_light, softness, cool_light, bright_light, drizzle)
HARD: tuple[Weather, ...] = (mist, fog, drops, dusk, low_sun, colour_cast, fog_bank, downpour, lost_focus)
HARD += (condensation, smoke, overexposure, hard_shadows, mud_on_glass, sun_on_water)
"""The checks were made with these kinds in view, on other seeds and cameras than are scored."""
OTHER_MILD: tuple[Weather, ...] = (passing_cloud, sensor_noise, weak_link)
OTHER_HARD: tuple[Weather, ...] = (distant_fog, snow, shaking, street_lamp, cobweb, branch)
"""No threshold was set on these. Move a kind out of here before using it for that."""


def _expose(image: Rgb, gain: float | Colour) -> Rgb:
    return cv2.transform(image, np.eye(3) * gain)


def _veil(image: Rgb, share: float, colour: Colour) -> Rgb:
    return cv2.transform(image, np.c_[np.eye(3) * (1 - share), np.multiply(colour, share)])


def _blur(image: Array, sigma: float) -> Array:
    sigma *= image.shape[1] / _WIDTH
    if sigma < 4:
        return cv2.GaussianBlur(image, (0, 0), sigma)
    small = cv2.resize(image, None, fx=2 / sigma, fy=2 / sigma, interpolation=cv2.INTER_AREA)  # Many times faster.
    return cv2.resize(cv2.GaussianBlur(small, (0, 0), 2), size_of(image))


def _grain(image: Rgb, spread: float, rng: Generator) -> Rgb:
    noise = spread * rng.standard_normal(image.shape[:2], np.float32)
    return cv2.add(image, cv2.merge([noise] * 3), dtype=cv2.CV_8U)


def _mix(image: Rgb, other: Rgb, share: Array) -> Rgb:
    share = share.astype(np.float32)
    return cv2.blendLinear(image, other, 1 - share, share)


def _streaks(image: Rgb, count: int, strength: float, rng: Generator) -> Rgb:
    starts = rng.uniform(0, 1, (count, 1, 2)) * size_of(image)
    lines = starts + np.array([[0, 0], [rng.uniform(-0.01, 0.01), 0.03]]) * image.shape[1]
    drawn = cv2.polylines(image.copy(), list(lines.astype(np.int32)), False, (225, 225, 230))
    return cv2.addWeighted(image, 1 - strength, drawn, strength, 0)


def _field(image: Rgb, cells: int, rng: Generator) -> Array:
    return cv2.resize(rng.standard_normal((cells, cells), np.float32), size_of(image), interpolation=cv2.INTER_CUBIC)


def _middle(catchment: Mask) -> tuple[float, float]:
    """In fractions of the picture."""
    y, x = np.argwhere(catchment).mean(0) / catchment.shape
    return x, y


def _spot(image: Rgb, centre_xy: tuple[float, float], radius: float) -> Array:
    """1 at the centre, fading away. Lengths are fractions of the picture."""
    x, y = (
        np.exp(-0.5 * ((np.linspace(0, 1, side) - middle) / radius) ** 2)
        for side, middle in zip(size_of(image), centre_xy, strict=True)
    )
    return np.outer(y, x)
