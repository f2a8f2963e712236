"""SegGPT: shown a frame and its mask, it paints the mask of another frame."""

import math
from itertools import pairwise, product

import cv2
import numpy as np
from PIL import Image

from edge.arrays import Array, Mask, Rect, Rgb, SizeWH, at_most, size_of
from edge.segment.result import Segmentation
from edge.segment.runtime import Runtime

DEFAULT_BMC = 0.8
PROMPT_IMAGES, PROMPT_MASKS = "prompt/images.npy", "prompt/masks.npy"
PROMPT_OWNERS = "prompt/owners.npy"
"""For each mask, the number of its image."""
PROMPT_KEYS = "prompt/keys.npy"
"""For prompt matching: ViT's last hidden states for each image."""


class SegGpt:
    def __init__(self, runtime: Runtime) -> None:
        self.manifest, archive = runtime.manifest, runtime.archive
        self._session = runtime.open("model")
        self._images, self._masks, self._owners = map(archive.array, (PROMPT_IMAGES, PROMPT_MASKS, PROMPT_OWNERS))
        self._matcher = (Matcher(runtime), archive.array(PROMPT_KEYS)) if PROMPT_KEYS in archive.members else None

    def grid_wh(self, frame_wh: SizeWH) -> SizeWH:
        return at_most(frame_wh, self.manifest.size)

    def segment(self, image: Rgb, window: Rect, *, water: bool = False) -> Segmentation:
        bmc = self.manifest.settings["bmc"]
        return Segmentation(self.cut(self.grade(image, bmc), bmc))

    def grade(self, image: Rgb, lowest: float) -> Array:
        """(H, W) uint8: the brightest grey level that any prompt mask is answered with."""
        prompts = np.arange(len(self._owners))
        if self._matcher:
            matcher, keys = self._matcher
            prompts = prompts[self._owners == (keys @ matcher.key(image)).argmax()]
        levels, cuts = np.zeros(image.shape[:2], np.uint8), int(self.manifest.settings["patches"])
        columns, rows = (pairwise([length * n // cuts for n in range(cuts + 1)]) for length in size_of(image))
        for (left, right), (top, bottom) in product(columns, rows):
            rect = Rect(left, top, right, bottom)
            patch = squash(image[rect.slices], size_of(self._images[0]))
            answers = [self.paint(patch, self._images[self._owners[n]], self._masks[n]) for n in prompts]
            levels[rect.slices] = cv2.resize(np.max(answers, 0), rect.size_wh, interpolation=cv2.INTER_NEAREST)
        return levels

    @staticmethod
    def cut(grades: Array, bmc: float) -> Mask:
        """The cut-off applies to the sigmoid of the whole grey level, so 0.8 means "level 2 or more"."""
        return grades > math.floor(math.log(bmc / (1 - bmc)))

    def paint(self, image: Rgb, prompt: Rgb, mask: Mask) -> Array:
        """Whole grey levels, at the model's own size."""
        [levels] = self._session.run(image=image[None], prompt=prompt[None], mask=mask.view(np.uint8)[None, ..., None])
        return levels.astype(np.uint8)


class Matcher:
    def __init__(self, runtime: Runtime) -> None:
        self._session = runtime.open("matcher")

    def key(self, image: Rgb) -> Array:
        _, height, width, _ = self._session.inputs[0].shape
        return self._session.run(image=squash(image, (width, height), Image.Resampling.BILINEAR)[None])[0].ravel()


def squash(image: Rgb, size_wh: SizeWH, how: Image.Resampling = Image.Resampling.BICUBIC) -> Rgb:
    """Pillow's smoothing resize, which these models' own preprocessing uses."""
    return np.asarray(Image.fromarray(image).resize(size_wh, how))
