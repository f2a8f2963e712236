"""Square metres on the water plane, from points whose place is known both in the picture and on the water."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.arrays import Array, SizeWH

_FLAT = 0.01
"""Points whose spread across a line is under this share of their spread along it lie on that line."""
_FARTHEST = 30
"""Water this many times as far off as the ground points has 27,000 times their area in a pixel."""
_WORST_FIT = 0.1


@dataclass(frozen=True, eq=False)
class WaterPlane:
    matrix: Array
    """(3, 3), from fractions of the frame to metres. Its last row gives nearness, which is 1 amid the points."""
    error_m: float | None
    """The fit's root-mean-square miss. None for four points, which always fit."""

    @classmethod
    def fit(cls, image: Array, metres: Array) -> "WaterPlane":
        """Both are (n, 2). Raises ValueError, naming the cause."""
        (a, from_image), (b, from_metres) = _centred(image), _centred(metres)
        ones = np.c_[a, np.ones(len(a))]
        equations = np.block([[ones, 0 * ones, -b[:, :1] * ones], [0 * ones, ones, -b[:, 1:] * ones]])
        _, strengths, solutions = np.linalg.svd(equations)
        centred = solutions[-1].reshape(3, 3)
        if strengths[7] < _FLAT * strengths[0] / 10 or np.linalg.cond(centred) > 3 / _FLAT:
            raise ValueError("too many ground_points are collinear; it takes four of which no three are on one line")
        nearness = ones @ centred[2]
        if nearness.min() * nearness.max() <= 0:
            raise ValueError("ground_points are crossed: two have each other's metres, so check their order")
        matrix = np.linalg.inv(from_metres) @ centred @ from_image / nearness.mean()
        mapped = np.c_[image, np.ones(len(image))] @ matrix.T
        error = float(np.sqrt(((mapped[:, :2] / mapped[:, 2:] - metres) ** 2).sum(1).mean()))
        if error > _WORST_FIT / from_metres[0, 0]:
            raise ValueError(f"ground_points miss one flat plane by {error:.1f} m; one is wrong, or two are crossed")
        return cls(matrix, error if len(image) > 4 else None)

    def reaches_horizon(self, corners: Sequence[Sequence[float]] | Array) -> bool:
        return bool((np.asarray(corners) @ self.matrix[2, :2] + self.matrix[2, 2]).min() < 1 / _FARTHEST)

    def pixel_areas(self, size_wh: SizeWH) -> Array:
        """(H, W) float32 square metres."""
        x, y = ((np.arange(side) + 0.5) / side for side in size_wh)
        nearness = np.maximum(self.matrix[2, 0] * x + self.matrix[2, 1] * y[:, None] + self.matrix[2, 2], 1 / _FARTHEST)
        return np.asarray(abs(np.linalg.det(self.matrix)) / (x.size * y.size) / nearness**3, np.float32)


def _centred(points: Array) -> tuple[Array, Array]:
    """The points about their middle at unit spread, so that map coordinates fit as well as local ones do."""
    middle = points.mean(0)
    along, across = np.linalg.svd(points - middle, compute_uv=False) / np.sqrt(len(points))
    if across <= _FLAT * along:
        raise ValueError("ground_points are collinear; spread them over the water in both directions")
    return (points - middle) / along, np.array([[1, 0, -middle[0]], [0, 1, -middle[1]], [0, 0, along]]) / along
