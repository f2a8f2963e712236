"""From strokes to a label for every pixel: logistic regression on pretrained features, fitted anew for each stroke."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import log_softmax

from edge.arrays import Array, SizeWH
from export.paint.features import Features
from export.paint.strokes import PAINTS, UNPAINTED, Stroke, owners, painted

# These were set on the lake's `train` frames and on the first 60% of the foam recordings, with `bench paint`.
_CONTEXT_GAIN, _DETAIL_GAIN, _NEAR_GAIN = 10.0, 5.0, 3.0
"""How freely the fit may use each kind of feature."""
_NEAR_WIDTH, _ALIKE_WIDTH = 0.08, 0.8
"""A stroke speaks most for what is both near it, in picture widths, and like it."""
_UNPAINTED_WEIGHT = 2.0
"""All that is unpainted counts as water, as much as so many strokes."""
_LEAST_UNLIKE = 0.8
_PRIOR_TRUST = 0.7
_PRIOR_WEIGHT = 10.0

_CELLS_A_STROKE, _MOST_CELLS = 48, 1200
_ANCHORS_A_STROKE, _MOST_ANCHORS = 5, 200
_UNPAINTED_CELLS = 200
_LESSON_CELLS = 300
_ALIKE_CHANNELS = 12
_FIT_STEPS = 30


@dataclass(frozen=True, eq=False)
class Lesson:
    """Cells of one picture that has been labelled: (n, channels) features, (n) labels, and (n) weights."""

    features: Array
    labels: Array
    weights: Array

    @classmethod
    def of(cls, features: Features, labels: Array) -> Lesson:
        """A rare label gets as many cells as a common one, but less weight. UNPAINTED cells are left out."""
        flat = cv2.resize(labels, features.grid_wh, interpolation=cv2.INTER_NEAREST_EXACT).ravel()
        groups = [np.flatnonzero(flat == label) for label in range(len(PAINTS))]
        chosen = [_spread(cells, _LESSON_CELLS) for cells in groups]
        shares = np.array([len(cells) for cells in groups]) ** 0.7
        counts = np.array([len(cells) for cells in chosen])
        weights = np.repeat(shares / max(shares.sum(), 1) / counts.clip(1), counts)
        cells = np.concatenate(chosen)
        return cls(features.at(cells), flat[cells], weights)


class Predictor:
    """For one picture. With no strokes, it goes by the `lessons` of other pictures alone."""

    def __init__(self, features: Features, lessons: Sequence[Lesson] = ()) -> None:
        self._features = features
        gains = (_CONTEXT_GAIN, _DETAIL_GAIN)
        self._gains = np.repeat(gains, (features.context.shape[2], features.detail.shape[2])).astype(np.float32)
        self._all_cells = np.arange(np.prod(features.grid_wh))
        self._known = {0, *(int(label) for lesson in lessons for label in np.unique(lesson.labels))}
        self._prior = np.zeros((len(self._all_cells), len(PAINTS)), np.float32)
        if lessons:
            inputs, labels, weights = (
                np.concatenate(part) for part in zip(*(vars(own).values() for own in lessons), strict=True)
            )
            fitted, bias = _fit(
                inputs * self._gains, np.zeros((len(labels), len(PAINTS))), labels, _PRIOR_WEIGHT * weights
            )
            self._prior = _PRIOR_TRUST * (self._linear(fitted) + bias)
        self._places = self._embed()
        self._nearness = lru_cache(2 * _MOST_ANCHORS)(self._nearness_to)

    def predict(self, strokes: Sequence[Stroke], size_wh: SizeWH) -> Array:
        """(H, W) uint8 labels. What was painted keeps its paint."""
        scores, known = self._prior, set(self._known)
        owner = owners(strokes, self._features.grid_wh).ravel()
        marked = np.flatnonzero(owner >= 0)
        groups = {int(index): marked[owner[marked] == index] for index in np.unique(owner[marked])}
        if groups:
            labels = [PAINTS.index(strokes[index].paint) for index in groups]
            scores = scores + self._correction(list(groups.values()), labels, np.flatnonzero(owner < 0))
            known.update(labels)
        by_label = scores.reshape(*self._features.grid_wh[::-1], -1)
        found = np.zeros(size_wh[::-1], np.uint8)
        best = cv2.resize(by_label[..., 0], size_wh)
        for label in sorted(known - {0}):
            own = cv2.resize(by_label[..., label], size_wh)
            found[own > best] = label
            best = cv2.max(best, own)
        by_hand = painted(strokes, size_wh)
        return np.where(by_hand == UNPAINTED, found, by_hand)

    def _correction(self, strokes: Sequence[Array], labels: Sequence[int], unpainted: Array) -> Array:
        """What to add to each cell's scores. Each stroke is its cells, and has the same weight whatever its size."""
        groups = [_spread(cells, max(4, min(_CELLS_A_STROKE, _MOST_CELLS // len(strokes)))) for cells in strokes]
        marked = [group for group, label in zip(groups, labels, strict=True) if label]
        groups.append(self._unlike(_spread(unpainted, _UNPAINTED_CELLS), np.concatenate([unpainted[:0], *marked])))
        counts = np.array([len(group) for group in groups])
        weights = np.repeat(np.array([*[1.0] * len(strokes), _UNPAINTED_WEIGHT]) / counts.clip(1), counts)
        anchors = np.concatenate([_spread(cells, _ANCHORS_A_STROKE) for cells in strokes])[-_MOST_ANCHORS:]
        near = np.stack([self._nearness(int(anchor)) for anchor in anchors])
        cells = np.concatenate(groups)
        inputs = np.hstack([self._features.at(cells) * self._gains, near[:, cells].T])
        fitted, bias = _fit(inputs, self._prior[cells], np.repeat([*labels, 0], counts), weights)
        split = len(self._gains)
        return np.asarray(self._linear(fitted[:split]) + near.T @ fitted[split:] + bias)

    def _unlike(self, cells: Array, marked: Array) -> Array:
        """Those that look like none of the marked. The rest of a large mat must not be taught as water."""
        alike = self._places[:, :_ALIKE_CHANNELS]
        return np.asarray(cells[cdist(alike[cells], alike[marked]).min(1, initial=np.inf) > _LEAST_UNLIKE])

    def _linear(self, weights: Array) -> Array:
        return self._features.times(weights * self._gains[:, None]).reshape(-1, len(PAINTS))

    def _embed(self) -> Array:
        """(cells, n): each cell's place and main features, scaled so that a distance of 1 is a real difference."""
        sample = self._features.at(_spread(self._all_cells, 2000)) * self._gains
        _, axes = cv2.PCACompute(sample, np.empty(0), maxComponents=_ALIKE_CHANNELS)
        alike = self._features.times(axes.T * self._gains[:, None]).reshape(len(self._all_cells), -1)
        alike /= _ALIKE_WIDTH * np.sqrt(alike.var(0).sum()) + 1e-6
        width = self._features.grid_wh[0]
        near = np.stack(np.divmod(self._all_cells, width), 1) / (_NEAR_WIDTH * width)
        return np.hstack([alike, near]).astype(np.float32)

    def _nearness_to(self, cell: int) -> Array:
        apart = self._places - self._places[cell]
        return np.asarray(_NEAR_GAIN * np.exp(-0.5 * np.einsum("ij,ij->i", apart, apart).clip(max=50)))


def _spread(cells: Array, most: int) -> Array:
    """The same choice for the same cells, so that undoing a stroke gives back the same mask."""
    return cells if len(cells) <= most else np.random.default_rng(0).choice(cells, most, replace=False)


def _fit(inputs: Array, offsets: Array, labels: Array, weights: Array) -> tuple[Array, Array]:
    """Softmax regression with a unit prior, on top of scores that are there already. Returns weights and biases."""
    middle = np.average(inputs, 0, weights).astype(np.float32)
    design = np.hstack([inputs - middle, np.full((len(inputs), 1), 3, np.float32)])
    wanted = np.eye(len(PAINTS), dtype=np.float32)[labels]

    def cost(flat: Array) -> tuple[float, Array]:
        logs = log_softmax(design @ flat.reshape(-1, len(PAINTS)).astype(np.float32) + offsets, 1)
        misses = ((np.exp(logs) - wanted) * weights[:, None]).astype(np.float32)
        return flat @ flat / 2 - weights @ (logs * wanted).sum(1), flat + (design.T @ misses).ravel()

    found = minimize(
        cost, np.zeros(design.shape[1] * len(PAINTS)), jac=True, method="L-BFGS-B", options={"maxiter": _FIT_STEPS}
    )
    fitted = found.x.reshape(-1, len(PAINTS)).astype(np.float32)
    return fitted[:-1], 3 * fitted[-1] - middle @ fitted[:-1]
