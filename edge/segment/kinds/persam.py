"""PerSAM and PerSAM-F: SAM, prompted again and again where the frame is most like the labelled trash."""

from collections.abc import Iterator

import cv2
import numpy as np

from edge.arrays import Array, Mask, Rect, Rgb, SizeWH, fit, size_of
from edge.segment.result import Segmentation
from edge.segment.runtime import Placed, Runtime

DEFAULT_MFS = 0.1
MAX_MASKS = 200
TARGET, EMBEDDING, SCALE_WEIGHTS = "prompt/target.npy", "prompt/embedding.npy", "prompt/scale_weights.npy"
POSITIVE, NEGATIVE, CORNERS, NO_POINT = 1, 0, (2, 3), -1
_LEAST_DROP = 1e-4

Points = list[tuple[int, int, int]]
"""x, y and label, on the grid."""


class Sam:
    """SAM's two graphs."""

    def __init__(self, runtime: Runtime) -> None:
        self._encoder, self._decoder = runtime.open("encoder"), runtime.open("decoder")
        self.size = runtime.manifest.size
        self._placed: tuple[Array, Placed] | None = None

    def encode(self, image: Rgb) -> Array:
        """(1, C, size / 16, size / 16), for the image in the top left corner of a square."""
        square, inside = np.zeros((1, self.size, self.size, 3), np.uint8), Rect.whole(image).slices
        square[0][inside] = image
        present = np.zeros((1, self.size, self.size, 1), np.uint8)
        present[0][inside] = 1
        return self._encoder.run(image=square, present=present)[0]

    def decode(
        self,
        features: Array,
        points: Points,
        rect: Rect | None = None,
        mask: Array | None = None,
        guide: tuple[Array, Array] | None = None,
    ) -> tuple[Array, Array]:
        """Logits (4, size / 4, size / 4) and their scores: the single mask, then the three scales.

        `guide` is the target-guided attention, (cells), and the target embedding, (C).
        """
        _, channels, rows, columns = features.shape
        extra = [(rect.left, rect.top, CORNERS[0]), (rect.right - 1, rect.bottom - 1, CORNERS[1])] if rect else []
        marks = np.array([*points, *(extra or [(0, 0, NO_POINT)])])
        attention, embedding = guide or (np.zeros(rows * columns), np.zeros(channels))
        if self._placed is None or self._placed[0] is not features:  # A frame's features serve hundreds of runs.
            self._placed = (features, self._decoder.place(features))
        logits, scores = self._decoder.run(
            features=self._placed[1],
            points=marks[:, :2].astype(np.float32),
            labels=marks[:, 2].astype(np.int64),
            mask=np.zeros((4 * rows, 4 * columns), np.float32) if mask is None else mask.astype(np.float32),
            has_mask=np.array([mask is not None], np.float32),
            attention=attention.astype(np.float32),
            embedding=embedding.astype(np.float32),
        )
        return logits, scores


class PerSam:
    def __init__(self, runtime: Runtime, sam: Sam | None = None) -> None:
        self.manifest, self._sam, archive = runtime.manifest, sam or Sam(runtime), runtime.archive
        self._target, self._embedding = archive.array(TARGET), archive.array(EMBEDDING)
        self._weights = archive.array(SCALE_WEIGHTS) if self.manifest.kind == "persam-f" else None

    def grid_wh(self, frame_wh: SizeWH) -> SizeWH:
        return fit(frame_wh, (self.manifest.size,) * 2)

    def segment(self, image: Rgb, window: Rect, *, water: bool = False) -> Segmentation:
        mfs = self.manifest.settings["mfs"]
        return Segmentation(self.cut(self.grade(image, mfs), mfs))

    def grade(self, image: Rgb, lowest: float) -> Array:
        """For each pixel, the MFS under which it is trash. One pass serves every threshold down to `lowest`."""
        grades = np.full(image.shape[:2], -1, np.float32)
        for similarity, mask in self._masks(image, lowest):
            grades[mask & (grades < 0)] = similarity
        return grades

    @staticmethod
    def cut(grades: Array, mfs: float) -> Mask:
        return grades > mfs

    def _masks(self, image: Rgb, lowest: float) -> Iterator[tuple[float, Mask]]:
        """Each mask in turn, with the lowest mean similarity so far."""
        features = self._sam.encode(image)
        similarity = similarity_map(features, self._target, size_of(image), self.manifest.size)
        mean = level = float(similarity.mean())
        for count in range(MAX_MASKS):
            if level <= lowest:
                return
            mask = self._next_mask(features, similarity)
            similarity[mask] = 0
            before, mean = mean, float(similarity.mean())
            if count and before - mean < _LEAST_DROP:  # The same mask again.
                return
            yield level, mask
            level = min(level, mean)

    def _next_mask(self, features: Array, similarity: Array) -> Mask:
        size_wh, size = size_of(similarity), self.manifest.size
        _, _, least, most = cv2.minMaxLoc(similarity)
        points: Points = [(most[0], most[1], POSITIVE)]
        if self._weights is None:
            points.append((least[0], least[1], NEGATIVE))
            cells = cv2.resize(similarity, features.shape[:1:-1])
            attention = 1 / (1 + np.exp((similarity.mean() - cells.ravel()) / (similarity.std() + 1e-9)))
            logits = self._sam.decode(features, points, guide=(attention, self._embedding))[0][0]
        else:
            logits = np.tensordot(self._weights, self._sam.decode(features, points)[0][1:], 1)
        for with_box in (self._weights is not None, True):
            rect = Rect.around(to_grid(logits, size_wh, size) > 0) if with_box else None
            scales, scores = self._sam.decode(features, points, None if rect and rect.empty else rect, logits)
            logits = scales[1 + scores[1:].argmax()]
        return to_grid(logits, size_wh, size) > 0


def similarity_map(features: Array, target: Array, size_wh: SizeWH, size: int) -> Array:
    """(H, W) float32 on the grid: how like the target each place is."""
    cells = np.tensordot(target, features[0], 1) / np.linalg.norm(features[0], axis=0)
    return np.ascontiguousarray(to_grid(cv2.resize(cells, None, fx=4, fy=4), size_wh, size))


def to_grid(square: Array, size_wh: SizeWH, size: int) -> Array:
    """Enlarge a map of SAM's padded square, and cut the padding off."""
    return cv2.resize(square, (size, size))[: size_wh[1], : size_wh[0]]
