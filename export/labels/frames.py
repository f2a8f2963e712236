"""Choosing the frames that an export is calibrated and checked on."""

import logging
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from edge.arrays import Rgb, fit, size_of
from edge.capture.decode import CorruptFrame, Frame, read_picture
from edge.errors import UserError
from edge.segment.classes import TrashClass
from edge.simulate.river import draw_river
from export.labels.masks import pictures_and_masks
from export.labels.reader import NoLabels, read_labels

log = logging.getLogger(__name__)

MOST_FRAMES = 48


def spread[T](items: Sequence[T], most: int) -> list[T]:
    """At most so many, evenly spaced, so that every camera and time of day has its share."""
    return [items[i] for i in np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int)]


def load_frames(path: Path, size: int, trash_class: TrashClass = None) -> list[Rgb]:
    """Pictures at any depth, scaled to `size`. Labels with no pictures beside them may embed their own."""
    files = pictures_and_masks(path)[0] if path.is_dir() else []
    if not files:
        try:
            samples = spread(read_labels(path, trash_class).samples, MOST_FRAMES)
        except NoLabels:
            raise UserError(f"{path} holds no pictures") from None
        return [sample.pixels(fit(sample.size_wh, (size, size))) for sample in samples]
    images = []
    for file in spread(files, MOST_FRAMES):
        try:
            frame = Frame.parse(read_picture(file))
            images.append(frame.pixels(fit(frame.size_wh, (size, size))))
        except CorruptFrame as error:
            log.warning("leaving out %s: %s", file, error)
    if not images:
        raise UserError(f"{path} holds no whole picture")
    return images


def simulated_frames(size: int) -> list[Rgb]:
    """Something to compare on when the user gives no frames."""
    pictures = (draw_river(fill, seed) for seed, fill in enumerate((0.2, 0.5, 0.9)))
    return [cv2.resize(picture, fit(size_of(picture), (size, size))) for picture in pictures]
