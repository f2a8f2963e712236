import cv2
import numpy as np
import pytest
import shapely
from hypothesis import assume, given
from hypothesis import strategies as st

from edge.arrays import Rect, area
from edge.measure.coverage import measure
from edge.measure.geometry import Geometry
from edge.measure.layout import lay_out, rasterise
from edge.segment.result import Instance, Segmentation

SIZE = (1000, 800)
STRAIGHT = ((0, 0.5), (1, 0.5))
DIAGONAL = ((0.1, 0.1), (0.9, 0.9))
U_SHAPE = ((0.2, 0.2), (0.25, 0.7), (0.5, 0.8), (0.75, 0.7), (0.8, 0.2))
NOTHING = np.zeros(SIZE[::-1], bool)


def block(left, top, right, bottom):
    mask = NOTHING.copy()
    mask[top:bottom, left:right] = True
    return mask


def boom(line, shift=(0, 0)):
    points = (np.array(line) * SIZE + shift).astype(np.int32)
    return cv2.polylines(np.zeros(SIZE[::-1], np.uint8), [points], False, 1, 11).view(bool)


def run(trash, barrier, line=STRAIGHT, upstream=(0.5, 0.3), **keys):
    layout = lay_out(Geometry(barrier=line, upstream=upstream, **keys), SIZE)
    return measure(Segmentation(trash, barrier), layout, SIZE)


@pytest.mark.parametrize(
    ("line", "shift", "inside", "outside"),
    [
        pytest.param(STRAIGHT, (0, 0), (100, 300, 900, 390), (100, 410, 300, 500), id="straight"),
        pytest.param(STRAIGHT, (0, 40), (100, 380, 900, 430), (100, 450, 300, 500), id="moved downstream"),
        pytest.param(STRAIGHT, (0, -40), (100, 300, 900, 350), (100, 370, 900, 420), id="moved upstream"),
        pytest.param(DIAGONAL, (0, 0), (800, 550, 900, 620), (100, 180, 200, 250), id="diagonal"),
        pytest.param(DIAGONAL, (-30, 30), (490, 380, 520, 425), (430, 430, 450, 460), id="diagonal, moved"),
        pytest.param(U_SHAPE, (0, 0), (400, 500, 600, 590), (50, 200, 180, 400), id="u-shaped"),
        pytest.param(U_SHAPE, (0, 35), (460, 600, 540, 650), (850, 200, 950, 400), id="u-shaped, moved out"),
        pytest.param(U_SHAPE, (0, -35), (460, 500, 540, 580), (460, 615, 540, 660), id="u-shaped, moved in"),
    ],
)
def test_the_cut_follows_the_boom(line, shift, inside, outside):
    inside, outside = block(*inside), block(*outside)
    result = run(inside | outside, boom(line, shift), line)
    assert (result.in_system == inside).all()
    assert (result.in_system_px, result.out_system_px) == (area(inside), area(outside))
    assert result.barrier_visible > 0.85


@pytest.mark.parametrize(
    "barrier", [NOTHING, boom(STRAIGHT, (0, 100)), None], ids=["unseen", "out of reach", "no class"]
)
def test_without_a_boom_the_cut_is_the_line(barrier):
    result = run(block(0, 380, 100, 450), barrier)
    assert (result.in_system_px, result.out_system_px) == (2000, 5000)
    assert result.barrier_visible == (None if barrier is None else 0)


def test_a_boom_seen_along_half_the_line_moves_only_that_half():
    result = run(block(100, 405, 200, 425) | block(800, 405, 900, 425), boom(((0, 0.5), (0.5, 0.5)), (0, 40)))
    assert (result.in_system == block(100, 405, 200, 425)).all()
    assert result.barrier_visible == pytest.approx(0.5, abs=0.02)


def test_the_cut_carries_on_between_floats():
    floats = boom(STRAIGHT, (0, 40)) & (np.arange(SIZE[0]) % 60 < 30)
    assert run(block(0, 400, 1000, 430), floats).out_system_px == 0


@pytest.mark.parametrize("second", [50, -50])
def test_of_two_booms_the_nearer_one_cuts(second):
    result = run(block(0, 300, 100, 500), boom(STRAIGHT, (0, 15)) | boom(STRAIGHT, (0, second)))
    assert result.in_system_px == pytest.approx(115.5 * 100, abs=100)


def test_a_mat_across_the_boom_is_cut_and_hides_no_boom():
    mat = block(300, 350, 700, 430)
    result = run(mat, boom(STRAIGHT) & ~mat)
    assert (result.in_system_px, result.out_system_px) == pytest.approx((20000, 12000), abs=400)
    assert result.barrier_visible == 1
    assert run(block(0, 350, 1000, 430), NOTHING).barrier_visible is None


def test_trash_on_the_bank_counts_nowhere():
    result = run(block(0, 0, 300, 800), NOTHING, roi=((0.2, 0), (1, 0), (1, 1), (0.2, 1)))
    assert (result.in_system_px, result.out_system_px, result.coverage) == (40000, 40000, 0.125)


def test_with_no_barrier_the_region_is_the_catchment():
    result = run(block(0, 0, 500, 400), boom(STRAIGHT), line=None)
    assert (result.coverage, result.out_system_px, result.barrier_visible) == (0.25, None, None)


def test_a_short_line_is_extended_to_the_regions_edge():
    assert run(~NOTHING, None, ((0.4, 0.5), (0.6, 0.5))).in_system_px == 400_000


def test_coverage_stops_at_one_when_the_boom_gives_way():
    barrier = boom(STRAIGHT, (0, 40))
    result = run(~barrier, barrier)
    assert (result.coverage, result.in_system_px > 400_000) == (1, True)


@pytest.mark.parametrize(
    ("line", "upstream", "kept"),
    [
        (STRAIGHT, (0.5, 0.1), 0),
        (STRAIGHT, (0.5, 0.9), 1),
        (((0.5, 0), (0.5, 1)), (0.1, 0.5), 0),
        (((0.5, 0), (0.5, 1)), (0.9, 0.5), 1),
    ],
)
def test_the_centroid_rule_keeps_or_drops_instances_whole(line, upstream, kept):
    patches = block(100, 200, 300, 450), block(450, 500, 900, 700)
    assert (run(patches[0] | patches[1], boom(line), line, upstream, rule="centroid").in_system == patches[kept]).all()
    assert run(patches[0] | patches[1], NOTHING, line, upstream, rule="centroid").out_system_px == 0


def test_overlapping_instances_count_once():
    boxes = Rect(0, 0, 100, 100), Rect(50, 0, 150, 100)
    found = Segmentation(
        block(0, 0, 150, 100), boom(STRAIGHT), None, [Instance(b, np.ones((100, 100), bool)) for b in boxes]
    )
    layout = lay_out(Geometry(None, STRAIGHT, (0.5, 0.1), "centroid"), SIZE)
    assert measure(found, layout, (2000, 1600)).in_system_px == 4 * 15000


points = st.tuples(st.floats(0, 1), st.floats(0, 1)).map(lambda p: (round(p[0], 3), round(p[1], 3)))


@given(st.lists(points, min_size=3, max_size=6))
def test_rasterising_takes_exactly_the_pixels_whose_centres_are_inside(corners):
    polygon = shapely.Polygon(corners).convex_hull
    assume(polygon.area > 0)
    x, y = (np.mgrid[:47, :61][::-1] + 0.5) / np.array([61, 47])[:, None, None]
    differs = rasterise(polygon, (61, 47)) != shapely.contains_xy(polygon, x, y)
    assert (shapely.distance(polygon.boundary, shapely.points(x[differs], y[differs])) < 1e-9).all()


@given(st.lists(points, min_size=2, max_size=4), points, st.integers(0, 99))
def test_any_accepted_geometry_puts_each_trash_pixel_on_one_side(line, upstream, seed):
    try:
        geometry = Geometry(None, tuple(line), upstream)
    except ValueError:
        assume(False)
    assume(geometry.catchment.area > 0.01)
    trash, barrier = np.random.default_rng(seed).random((2, 120, 160)) < 0.3
    result = measure(Segmentation(trash, barrier), lay_out(geometry, (160, 120)), (160, 120))
    assert not (result.in_system & ~trash).any()
    assert result.in_system_px + result.out_system_px == area(trash)
    assert 0 <= result.coverage <= 1
