"""Each location's region, barrier line and upstream side: from `sites.json`, or else from the labels."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, product

import cv2
import numpy as np
import shapely

from edge.arrays import Array, Mask, SizeWH, fit
from edge.errors import UserError
from edge.measure.geometry import Geometry, Point, Points
from edge.measure.layout import rasterise
from export.labels.dataset import Dataset, Part, Split
from export.labels.reader import read_json
from export.labels.sample import Sample, naming

_GRID = 648
_TURNS = sorted(range(-60, 61, 10), key=abs)
"""Degrees by which a line's end may turn on its way from the boom to the region's edge."""


def site_geometries(dataset: Dataset, train: Sequence[Sample]) -> dict[str, Geometry]:
    path, locations = dataset.root / "sites.json", dataset.by_location()
    if not path.exists():
        learned = dataset.by_location(train)
        return {name: derive_geometry(dataset, name, learned.get(name, [])) for name in locations}
    sites = read_json(path)
    if missing := [name for name in locations if name not in sites]:
        raise UserError(f"{path} has no entry for {missing[0]}")
    with naming(path):
        return {name: _listed(sites[name]) for name in locations}


def _listed(site: dict[str, object]) -> Geometry:
    roi, barrier, upstream = (
        None if site.get(key) in (None, "all", "none") else _points(site[key]) for key in ("roi", "barrier", "upstream")
    )
    return Geometry(roi, barrier, upstream[0] if upstream else None)


def derive_geometry(dataset: Dataset, location: str, train: Sequence[Sample]) -> Geometry:
    """The region is the paper's, from all of a location's labels. The line is from training labels alone."""
    size_wh = fit(dataset.by_location()[location][0].size_wh, (_GRID, _GRID))
    region = dataset.region(location, size_wh)
    geometry = Geometry(_outline(region.to_mask()) if region else None)

    def share(part: Part) -> Array:
        """In how many of the training frames each pixel is of this class."""
        return sum((dataset.mask(sample, size_wh, part).to_mask() for sample in train), np.zeros(size_wh[::-1]))

    # Labels that do not tell the sides apart count all trash, so a cut could only lose some.
    if "out" not in dataset.parts.values() or not dataset.has("barrier", train) or not dataset.has("in", train):
        return geometry
    inside, outside = share("in"), share("out")
    line = _boom_line(share("barrier"), inside)
    upstream = _deepest(inside, line, size_wh)

    def rightly_sorted(candidate: Geometry) -> float:
        return float((inside - outside)[rasterise(candidate.catchment, size_wh)].sum())

    # Where a boom ends in open water, the labels of the trash show how the line goes on.
    best, turns = None, [0, 0]
    for end, turn in product((0, 1), _TURNS):
        tried = [turn if index == end else turns[index] for index in (0, 1)]
        with suppress(ValueError):
            candidate = replace(geometry, barrier=_points(_turned(line, tried) / size_wh), upstream=upstream)
            if best is None or rightly_sorted(candidate) > best[0] + 1e-3 * inside.sum():
                best, turns = (rightly_sorted(candidate), candidate), tried
    if best is None:
        raise UserError(f"no barrier line can be derived from the labels of {location}; give a sites.json")
    return best[1]


def _points(values: object) -> Points:
    return tuple((x, y) for x, y in np.asarray(values, float).reshape(-1, 2).clip(0, 1).round(5).tolist())


def _outline(region: Mask) -> Points:
    """One polygon around all of the region, which booms and piers may cut into pieces."""
    contours, _ = cv2.findContours(region.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    pieces = [shapely.Polygon(c[:, 0] + 0.5).buffer(0.75, join_style="mitre") for c in contours if len(c) > 2]
    whole = shapely.union_all(pieces)
    closed = (whole.buffer(gap).buffer(-gap) for gap in (0, 4, 16, 64))
    joined = next(shape for shape in chain(closed, [whole.convex_hull]) if isinstance(shape, shapely.Polygon))
    frame = shapely.box(0, 0, *region.shape[::-1])
    clipped = shapely.get_parts(shapely.Polygon(joined.exterior).simplify(0.7).intersection(frame))
    ring = max(clipped, key=lambda part: part.area).exterior
    return _points(shapely.get_coordinates(ring)[:-1] / region.shape[::-1])


def _boom_line(boom: Array, inside: Array) -> Array:
    """(n, 2) pixels along the middle of the boom that the in-system trash lies against."""
    from scipy.sparse import csgraph
    from sklearn.feature_extraction.image import grid_to_graph

    smooth = cv2.GaussianBlur(boom, (0, 0), 2)
    # Floats may be labelled one by one, and trash hides stretches, so near pieces are one boom.
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (13, 13))
    count, pieces = cv2.connectedComponents(cv2.dilate((boom > 0).view(np.uint8), disc))
    held = np.bincount(pieces.ravel().astype(int), inside.ravel() + 1e-6, count)
    piece = pieces == 1 + held[1:].argmax()

    graph = grid_to_graph(*piece.shape, mask=piece).tocoo().astype(float)
    cost = 1 / (0.02 + smooth[piece] / smooth[piece].max()) ** 2
    ys, xs = np.nonzero(piece)
    on_boom = smooth[piece] >= 0.25 * smooth[piece].max()
    start = int(smooth[piece].argmax())
    for _ in range(2):  # The farthest point from anywhere is one end, and the farthest from that is the other.
        end, start = start, int((csgraph.dijkstra(graph, indices=start, unweighted=True) * on_boom).argmax())
    graph.data = cost[graph.row] + cost[graph.col]
    _, before = csgraph.dijkstra(graph, indices=end, return_predecessors=True)
    path = [start]
    while before[path[-1]] >= 0:
        path.append(before[path[-1]])
    trim = min(8, len(path) // 4)  # The ends curl towards a corner of the boom.
    points = np.c_[xs[path], ys[path]][trim : len(path) - trim] + 0.5
    if len(points) < 2:
        raise UserError("the barrier labels are too small to derive a line from; give a sites.json")
    return shapely.get_coordinates(shapely.LineString(points).simplify(1.5))


def _deepest(inside: Array, line: Array, size_wh: SizeWH) -> Point:
    """A point that often holds in-system trash, well clear of the line."""
    clear = cv2.polylines(np.ones(inside.shape, np.uint8), [line.astype(np.int32)], False, 0)
    depth = np.minimum(cv2.distanceTransform(clear, cv2.DIST_L2, 3), 12)
    y, x = np.unravel_index((cv2.GaussianBlur(inside, (0, 0), 3) * depth * (inside > 0)).argmax(), inside.shape)
    return _points((np.array([x, y]) + 0.5) / size_wh)[0]


def _turned(line: Array, turns: Sequence[int]) -> Array:
    """The line with a short step at each end, which sets the heading that it is extended on."""
    steps = []
    for (end, before), turn in zip((line[:2], line[:-3:-1]), turns, strict=True):
        heading = np.arctan2(*(end - before)[::-1]) + np.radians(turn)
        steps.append(end + np.array([np.cos(heading), np.sin(heading)]))
    return np.vstack([steps[0], line, steps[1]])


def early_and_late(dataset: Dataset) -> Split:
    """The data set's own split. Failing that, each location's first 60% and its last 40%."""
    if dataset.usual_split:
        return dataset.split(dataset.usual_split)
    early = [sample for own in dataset.by_location().values() for sample in own[: len(own) * 6 // 10]]
    return Split(early, [sample for sample in dataset.samples if sample not in early])
