"""Square metres on the water plane, from points whose place is known both in the picture and on the water."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
import shapely

from edge.arrays import Array, SizeWH

_FLAT = 0.01
"""Points whose spread across a line is under this share of their spread along it lie on that line."""
_FARTHEST = 30
"""Water this many times as far off as the ground points has 27,000 times their area in a pixel."""
_WORST_FIT = 0.1
_NEAREST = 0.1
_MOST_GRID_LINES = 40
_LEAST_SPAN_M, _MOST_SPAN_M = 0.1, 10_000
_EQUATOR_M, _ECCENTRICITY_SQUARED = 6_378_137, 0.00669438
"""Of WGS 84."""


@dataclass(frozen=True, eq=False)
class WaterPlane:
    matrix: Array
    """(3, 3), from fractions of the frame to metres. Its last row gives nearness, which is 1 amid the points."""
    error_m: float | None
    """The fit's root-mean-square miss. None for four points, which always fit."""

    @classmethod
    def fit(cls, image: Array, metres: Array) -> WaterPlane:
        """Both are (n, 2). Raises ValueError, naming the cause."""
        if 0 < np.ptp(metres, axis=0).max() < _LEAST_SPAN_M:
            raise ValueError(
                "ground_points lie within 10 cm of each other. If those numbers are latitude and longitude, "
                "choose that in the editor, or write degrees in place of metres"
            )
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
        error = float(np.sqrt(((_projected(image, matrix) - metres) ** 2).sum(1).mean()))
        if error > _WORST_FIT / from_metres[0, 0]:
            raise ValueError(f"ground_points miss one flat plane by {error:.1f} m; one is wrong, or two are crossed")
        return cls(matrix, error if len(image) > 4 else None)

    def reaches_horizon(self, corners: Sequence[Sequence[float]] | Array) -> bool:
        return bool((np.asarray(corners) @ self.matrix[2, :2] + self.matrix[2, 2]).min() < 1 / _FARTHEST)

    def on_water(self, shape: shapely.Polygon) -> shapely.Polygon:
        return shapely.transform(shape, lambda points: _projected(points, self.matrix))

    def grid(self, over: shapely.Polygon) -> tuple[float, list[Array]]:
        """A round spacing in metres, and the (2, 2) ends in the picture of each line of that grid."""
        water = self.on_water(over).buffer(0)
        left, bottom, right, top = water.bounds
        least = max(right - left, top - bottom) / _MOST_GRID_LINES
        step = next(n * 10**power for power in count() for n in (1, 2, 5) if n * 10**power >= least)
        lines = [[(x, bottom), (x, top)] for x in np.arange(np.ceil(left / step) * step, right, step)]
        lines += [[(left, y), (right, y)] for y in np.arange(np.ceil(bottom / step) * step, top, step)]
        pieces = shapely.get_parts([shapely.LineString(line).intersection(water) for line in lines] or [water.centroid])
        ends = (shapely.get_coordinates(piece)[[0, -1]] for piece in pieces if piece.length)
        return step, [_projected(pair, np.linalg.inv(self.matrix)) for pair in ends]

    def pixel_areas(self, size_wh: SizeWH) -> Array:
        """(H, W) float32 square metres."""
        x, y = ((np.arange(side) + 0.5) / side for side in size_wh)
        nearness = np.maximum(self.matrix[2, 0] * x + self.matrix[2, 1] * y[:, None] + self.matrix[2, 2], 1 / _FARTHEST)
        return np.asarray(abs(np.linalg.det(self.matrix)) / (x.size * y.size) / nearness**3, np.float32)


def metres_from_degrees(degrees: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
    """East and north of the first (latitude, longitude). Raises ValueError."""
    north, east = np.radians((np.subtract(degrees, degrees[0]) + 180) % 360 - 180).T
    latitude = np.radians(degrees[0][0])
    flattening = 1 - _ECCENTRICITY_SQUARED * np.sin(latitude) ** 2
    across = _EQUATOR_M / np.sqrt(flattening)
    metres = np.c_[east * across * np.cos(latitude), north * across * (1 - _ECCENTRICITY_SQUARED) / flattening]
    if np.abs(metres).max() > _MOST_SPAN_M:
        raise ValueError("by their degrees, ground_points lie over 10 km apart; one is wrong, or they are metres")
    return [(x, y) for x, y in metres.round(3).tolist()]


def level_scale(camera_height: float, rise: float) -> float | None:
    """What to multiply areas by once the water has risen. None if it would be at the camera: the gauge is wrong."""
    nearness = 1 - rise / camera_height
    return nearness**2 if _NEAREST < nearness < 1 / _NEAREST else None


def _projected(points: Array, matrix: Array) -> Array:
    mapped = np.c_[points, np.ones(len(points))] @ matrix.T
    return np.asarray(mapped[:, :2] / mapped[:, 2:])


def _centred(points: Array) -> tuple[Array, Array]:
    """The points about their middle at unit spread, so that map coordinates fit as well as local ones do."""
    middle = points.mean(0)
    along, across = np.linalg.svd(points - middle, compute_uv=False) / np.sqrt(len(points))
    if across <= _FLAT * along:
        raise ValueError("ground_points are collinear; spread them over the water in both directions")
    return (points - middle) / along, np.array([[1, 0, -middle[0]], [0, 1, -middle[1]], [0, 0, along]]) / along
