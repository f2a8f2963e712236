"""Which trash is upstream of the barrier: the per-pixel `side` rule, and the paper's `centroid` rule."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge.arrays import Array, Mask
from edge.measure.layout import STATION_PX, Band, Layout
from edge.segment.result import Segmentation

_STEADY_STATIONS = 7
"""The cut is a running median over this many stations, so that a speck of "boom" does not bend it."""
_TOUCH_PX = 3


@dataclass(frozen=True, eq=False)
class Boom:
    """For each station of the line."""

    offset: Array
    """Where to cut, in pixels upstream of the line."""
    seen: Mask


def follow_boom(barrier: Mask | None, band: Band) -> Boom:
    """Find the middle of the boom nearest to each station. Where there is none, the cut stays on the line."""
    stations, reach = len(band.drawn), band.reach
    offset, seen = np.zeros(stations, np.float32), np.zeros(stations, bool)
    if barrier is None:
        return Boom(offset, seen)
    pixels = np.flatnonzero(barrier.take(band.pixels))
    if not len(pixels):
        return Boom(offset, seen)

    # One row a station, one column a pixel of offset: a boom is a run of ones in a row.
    profile = np.zeros((stations, 2 * reach + 5), np.uint8)
    columns = np.floor(band.offset.take(pixels)).astype(np.int32) + (reach + 2)
    profile.put(band.station.take(pixels) * profile.shape[1] + columns, 1)
    profile[:, 1:-1] |= profile[:, :-2] & profile[:, 2:]  # A slanted line skips the odd column.
    rows, edges = np.divmod(np.flatnonzero(profile[:, 1:] != profile[:, :-1]), profile.shape[1] - 1)
    rows, low, high = rows[::2], edges[::2] - reach - 1, edges[1::2] - reach - 1
    by_distance = np.lexsort((np.maximum(low, -high), rows))
    found, first = np.unique(rows[by_distance], return_index=True)
    middles = ((low + high) / 2)[by_distance[first]]
    padded = np.pad(middles, _STEADY_STATIONS // 2, mode="reflect")
    middles = np.sort(sliding_window_view(padded, _STEADY_STATIONS))[:, _STEADY_STATIONS // 2]

    # A boom is one piece, so it is followed across gaps no longer than the reach, such as between floats.
    every = np.arange(stations)
    bounds = np.r_[-1, found, stations]
    short_gap = (np.diff(bounds) - 1) * STATION_PX <= reach
    seen[found] = True
    followed = seen | short_gap[np.searchsorted(found, every)]
    offset[followed] = np.interp(every, found, middles)[followed]
    return Boom(offset, seen)


def upstream_by_side(trash: Mask, layout: Layout, band: Band, boom: Boom) -> Mask:
    kept: Mask = trash & layout.catchment
    if boom.seen.any():
        near = band.within(np.abs(boom.offset).max())  # Further out, the line and the boom agree.
        pixels = band.pixels[near]
        kept.put(pixels, trash.take(pixels) & (band.offset[near] > boom.offset.take(band.station[near])))
    return kept


def upstream_by_centroid(found: Segmentation, downstream_xy: tuple[int, int]) -> Mask:
    """Drop each instance whose centroid is downstream of the centroid of all barrier pixels."""
    if found.barrier is None or not found.barrier.any():
        return found.trash
    limit = _centroid(found.barrier) @ downstream_xy
    kept = np.zeros_like(found.trash)
    for rect, mask in found.trash_instances():
        if (_centroid(mask) + np.array(rect[:2])) @ downstream_xy <= limit:
            kept[rect.slices] |= mask
    return kept


def visible_share(trash: Mask, band: Band, boom: Boom) -> float | None:
    """How much of the line shows a boom, leaving out stretches under trash. None if that leaves nothing."""
    under = np.flatnonzero(trash.take(band.pixels[band.within(np.abs(boom.offset).max() + _TOUCH_PX)]))
    station = band.station.take(under)
    on_cut = np.abs(band.offset.take(under) - boom.offset.take(station)) <= _TOUCH_PX
    covered = np.zeros_like(boom.seen)
    covered[station[on_cut]] = True
    judged = band.drawn & (boom.seen | ~covered)
    return float(boom.seen[judged].mean()) if judged.any() else None


def _centroid(mask: Mask) -> Array:
    moments = cv2.moments(np.ascontiguousarray(mask).view(np.uint8), binaryImage=True)
    return np.array([moments[key] / moments["m00"] for key in ("m10", "m01")])
