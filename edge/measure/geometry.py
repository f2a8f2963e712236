"""A camera's region, barrier line and catchment, in fractions of the frame."""

import hashlib
from dataclasses import astuple, dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import shapely
from shapely.ops import split

from edge.arrays import Array
from edge.measure.ground import WaterPlane

Point = tuple[float, float]
Points = tuple[Point, ...]
BarrierRule = Literal["side", "centroid", "none"]

DEFAULT_REACH = 0.06
WHOLE_FRAME: Points = ((0, 0), (1, 0), (1, 1), (0, 1))
_LEAST_AREA = 1e-4
_OVERSHOOT = 1e-6


@dataclass(frozen=True)
class Geometry:
    """Raises ValueError, naming the fix, unless it encloses a catchment."""

    roi: Points | None = None
    """None is the whole frame."""
    barrier: Points | None = None
    upstream: Point | None = None
    rule: BarrierRule = "side"
    reach: float = DEFAULT_REACH
    """How far from its line a boom is followed, as a share of the frame's width."""
    ground: tuple[tuple[Point, Point], ...] | None = None
    """Pairs of a point in the picture and its place on the water, in metres."""

    def __post_init__(self) -> None:
        if self.catchment.area < _LEAST_AREA:
            raise ValueError("the catchment has next to no area; check roi, barrier and upstream")
        if self.plane and self.plane.reaches_horizon(shapely.get_coordinates(self.catchment)):
            raise ValueError("by ground_points the catchment reaches the horizon; end roi on nearer water")

    def as_keys(self) -> dict[str, Any]:
        """The keys of a `[[camera]]` table that give this geometry."""
        ground = [{"image": image, "metres": metres} for image, metres in self.ground or ()]
        keys: dict[str, Any] = {"roi": self.roi or "all", "barrier": self.barrier or "none", "upstream": self.upstream}
        keys |= {"barrier_rule": self.rule, "barrier_reach": self.reach, "ground_points": ground or None}
        return {key: value for key, value in keys.items() if value is not None}

    @cached_property
    def digest(self) -> str:
        """Changes whenever the figures would stop being comparable."""
        return hashlib.sha256(repr(astuple(self)).encode()).hexdigest()[:12]

    @cached_property
    def placement(self) -> str:
        """Changes whenever something is drawn elsewhere on the picture, and with no other setting."""
        drawn = [np.asarray(points or (), float).tolist() for points in (self.roi, self.barrier)]
        return hashlib.sha256(repr(drawn).encode()).hexdigest()[:12]

    @cached_property
    def region(self) -> shapely.Polygon:
        polygon = shapely.Polygon(self.roi or WHOLE_FRAME)
        if not polygon.is_valid:
            raise ValueError("roi crosses itself or has no area; list its corners in order around the water")
        return polygon

    @cached_property
    def line(self) -> Array | None:
        """(n, 2): the barrier with one more point at each end, which takes it to the region's edge."""
        if self.barrier is None:
            return None
        points = shapely.get_coordinates(shapely.remove_repeated_points(shapely.LineString(self.barrier)))
        if not np.ptp(points, axis=0).any():
            raise ValueError("barrier needs two different points")
        line = np.vstack([self._to_edge(points[1], points[0]), points, self._to_edge(*points[-2:])])
        if not shapely.LineString(line).is_simple:
            raise ValueError("barrier crosses itself, or would once extended to the edge of roi")
        return line

    @cached_property
    def catchment(self) -> shapely.Polygon:
        """The part of the region on the collecting side of the line."""
        if self.line is None:
            return self.region
        if self.upstream is None:
            raise ValueError("a barrier line needs upstream = [x, y], any point on its collecting side")
        line, upstream = shapely.LineString(self.line), shapely.Point(self.upstream)
        parts = [part for part in split(self.region, line).geoms if isinstance(part, shapely.Polygon)]
        if len(parts) < 2:
            raise ValueError('barrier does not cross roi; move it onto the water, or write barrier = "none"')
        if line.distance(upstream) < 1e-4:
            raise ValueError("upstream lies on the barrier; move it to the collecting side")
        if self.region.distance(upstream) > _OVERSHOOT:
            raise ValueError("upstream lies outside roi; move it onto the water on the collecting side")
        return min(parts, key=upstream.distance)

    @cached_property
    def plane(self) -> WaterPlane | None:
        return WaterPlane.fit(*np.array(self.ground, float).swapaxes(0, 1)) if self.ground else None

    def _to_edge(self, before: Array, end: Array) -> Array:
        heading = (end - before) / np.linalg.norm(end - before)
        distance = 0.0
        if self.region.distance(shapely.Point(end)) < _OVERSHOOT:
            beyond = shapely.LineString([end, end + 2 * heading]).difference(self.region)
            distance = beyond.distance(shapely.Point(end))
        return np.asarray(end + (distance + _OVERSHOOT) * heading)
