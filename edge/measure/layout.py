"""A geometry laid out on a pixel grid. This is done once for each camera, not for each frame."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np
import shapely

from edge.arrays import Array, Mask, Rect, SizeWH, area
from edge.measure.geometry import BarrierRule, Geometry

STATION_PX = 4
"""The line is cut into stations of this length, and the boom is looked for at each."""


@dataclass(frozen=True, eq=False)
class Band:
    """The region's pixels within reach of the line, in the line's own coordinates. The nearest come first."""

    reach: int
    pixels: Array
    """Flat indices into the grid."""
    station: Array
    """For each pixel, int32: the nearest station."""
    offset: Array
    """For each pixel, float32: how far from the line, positive in the catchment."""
    nearer_than: Array
    """For each whole distance, how many of the pixels are nearer."""
    drawn: Mask
    """For each station: whether it is in the region and on the line as drawn, not on its extensions."""

    def within(self, distance: float) -> slice:
        """At least the pixels that are this near."""
        return slice(self.nearer_than[min(int(distance) + 1, self.reach + 1)])


@dataclass(frozen=True, eq=False)
class Layout:
    region: Mask
    catchment: Mask
    rule: BarrierRule = "side"
    line: Array | None = None
    """(n, 2) pixels, extended at both ends."""
    reach: int = 0
    downstream_xy: tuple[int, int] | None = None
    """The image axis that points downstream, for the centroid rule. None without a barrier."""
    pixel_m2: Array | None = None

    @cached_property
    def rect(self) -> Rect:
        return Rect.around(self.region)

    @cached_property
    def catchment_px(self) -> int:
        return area(self.catchment)

    @cached_property
    def band(self) -> Band | None:
        return None if self.line is None else _band(self, self.line)


@lru_cache(maxsize=64)
def lay_out(geometry: Geometry, size_wh: SizeWH) -> Layout:
    region = rasterise(geometry.region, size_wh)
    pixel_m2 = geometry.plane.pixel_areas(size_wh) if geometry.plane else None
    if geometry.line is None:
        return Layout(region, region, geometry.rule, pixel_m2=pixel_m2)
    catchment = rasterise(geometry.catchment, size_wh) & region
    reach = max(1, round(geometry.reach * size_wh[0]))
    downstream = downstream_axis(geometry, size_wh)
    return Layout(region, catchment, geometry.rule, geometry.line * size_wh, reach, downstream, pixel_m2)


def rasterise(polygon: shapely.Polygon, size_wh: SizeWH) -> Mask:
    """The pixels whose centres lie inside. OpenCV also fills the outline, which overstates areas."""
    width, height = size_wh
    flips = np.zeros((height, width + 1), bool)
    for ring in shapely.get_rings(polygon):
        for (x0, y0), (x1, y1) in pairwise(shapely.get_coordinates(ring) * size_wh - 0.5):
            first, last = np.ceil(sorted((y0, y1))).clip(0, height).astype(int)
            rows = np.arange(first, last)
            if len(rows):
                columns = np.ceil(x0 + (rows - y0) * (x1 - x0) / (y1 - y0))
                flips[rows, columns.clip(0, width).astype(int)] ^= True
    return np.logical_xor.accumulate(flips[:, :width], axis=1)


def downstream_axis(geometry: Geometry, size_wh: SizeWH) -> tuple[int, int]:
    """Up, down, left or right: whichever is nearest to the line's mean normal, away from the catchment."""
    assert geometry.line is not None
    drawn = geometry.line[1:-1]
    steps = np.diff(geometry.line, axis=0)
    beside = geometry.line[:-1, None] + steps[:, None] * np.linspace(0.05, 0.95, 10)[:, None]
    nudge = 1e-3 * steps[:, None, ::-1] * (-1, 1)
    left, right = (shapely.contains_xy(geometry.catchment, *(beside + s * nudge).T).sum() for s in (1, -1))
    dx, dy = (drawn[-1] - drawn[0]) * size_wh * (1 if right > left else -1)
    return (int(np.sign(-dy)), 0) if abs(dy) > abs(dx) else (0, int(np.sign(dx)))


def _bounds(points: Array, reach: int) -> Rect:
    return Rect(*map(int, np.floor(points.min(0))), *map(int, np.ceil(points.max(0)))).grown(reach)


def _band(layout: Layout, line: Array) -> Band:
    reach = layout.reach
    rect = _bounds(line, reach).within(layout.rect)
    distance = np.full(rect.size_wh[::-1], np.inf, np.float32)
    along = np.zeros_like(distance)
    lengths = np.linalg.norm(np.diff(line, axis=0), axis=1)
    starts = np.r_[0, lengths.cumsum()]
    for index, length in enumerate(lengths.tolist()):
        near = _bounds(line[index : index + 2], reach).within(rect)
        if near.empty:
            continue
        (x0, y0), (ux, uy) = line[index].tolist(), ((line[index + 1] - line[index]) / length).tolist()
        x = np.arange(near.left, near.right, dtype=np.float32) + (0.5 - x0)
        y = np.arange(near.top, near.bottom, dtype=np.float32)[:, None] + (0.5 - y0)
        position = (x * ux + y * uy).clip(0, length)
        gap = np.sqrt((x - position * ux) ** 2 + (y - position * uy) ** 2)
        view = near.moved(-rect.left, -rect.top).slices
        np.copyto(along[view], position + float(starts[index]), where=gap < distance[view])
        np.minimum(distance[view], gap, out=distance[view])

    inside = np.flatnonzero((distance <= reach) & layout.region[rect.slices])
    steps = distance.take(inside).astype(np.uint16)
    inside = inside[steps.argsort(kind="stable")]
    rows, columns = np.divmod(inside, max(rect.size_wh[0], 1))
    pixels = (rows + rect.top) * layout.region.shape[1] + columns + rect.left
    station, away = (along.take(inside) / STATION_PX).astype(np.int32), distance.take(inside).clip(1e-3)
    offset = np.where(layout.catchment.take(pixels), away, -away)
    drawn = np.zeros(int(starts[-1] / STATION_PX) + 2, bool)
    drawn[station[away <= 1]] = True
    middles = (np.arange(len(drawn)) + 0.5) * STATION_PX
    nearer_than = np.r_[0, np.bincount(steps, minlength=reach + 1).cumsum()]
    return Band(reach, pixels, station, offset, nearer_than, drawn & (middles >= starts[1]) & (middles <= starts[-2]))
