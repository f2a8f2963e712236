import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from edge.errors import UserError
from edge.measure.coverage import measure
from edge.measure.geometry import Geometry
from edge.measure.layout import lay_out, rasterise
from edge.segment.result import Segmentation

SIZE = (1280, 960)
SURVEY = [(-3, 9), (3, 9), (6, 25), (-6, 25)]
LOWER_HALF = ((0, 0.45), (1, 0.45), (1, 1), (0, 1))


def project(points, height=5, pitch=15):
    """Where a pinhole camera above the origin sees points on the water, in fractions of the frame."""
    (x, y), down = np.array(points, float).T, np.radians(pitch)
    depth = y * np.cos(down) + height * np.sin(down)
    return np.c_[0.5 + x / depth, 0.5 + 4 / 3 * (height * np.cos(down) - y * np.sin(down)) / depth]


def ground(metres=SURVEY, seen=SURVEY, **camera):
    return tuple(zip(map(tuple, project(seen, **camera).tolist()), map(tuple, metres), strict=True))


@given(st.floats(4.5, 6), st.floats(14, 18), st.floats(8.5, 14), st.sampled_from([0, 9_300_000]))
def test_equal_patches_measure_the_same_near_and_far(height, pitch, distance, northing):
    survey = ground([(x, y + northing) for x, y in SURVEY], height=height, pitch=pitch)
    layout = lay_out(Geometry(((0, 0.3), (1, 0.3), (1, 1), (0, 1)), ground=survey), SIZE)
    for near in (distance, distance + 8):
        patch = shapely.Polygon(project([(-2, near), (2, near + 0.5), (2, near + 3.5), (-2, near + 3)], height, pitch))
        assert measure(Segmentation(rasterise(patch, SIZE)), layout, SIZE).in_system_m2 == pytest.approx(12, rel=0.03)


def test_spare_points_give_the_fits_error():
    assert Geometry(LOWER_HALF, ground=ground()).plane.error_m is None
    assert Geometry(LOWER_HALF, ground=ground([*SURVEY, (1, 13)], [*SURVEY, (1, 13)])).plane.error_m < 1e-6
    assert 0.05 < Geometry(LOWER_HALF, ground=ground([*SURVEY, (1.5, 13)], [*SURVEY, (1, 13)])).plane.error_m < 0.5


LINE, THREE_IN_LINE = [(0, 9), (0, 12), (0, 15), (0, 20)], [(-3, 9), (0, 9), (3, 9), (0, 20)]


@pytest.mark.parametrize(
    ("points", "roi", "words"),
    [
        (ground(LINE, LINE), LOWER_HALF, "collinear"),
        (ground(THREE_IN_LINE, THREE_IN_LINE), LOWER_HALF, "collinear"),
        (ground(THREE_IN_LINE), LOWER_HALF, "collinear"),
        (ground([SURVEY[n] for n in (1, 0, 2, 3)]), LOWER_HALF, "crossed"),
        (ground(), "all", "horizon"),
    ],
)
def test_points_that_cannot_give_an_area_are_refused(site, points, roi, words):
    site.configure({"roi": roi, "barrier": "none"})
    add_points(site, points)
    with pytest.raises(UserError, match=words):
        site.load()


def add_points(site, points):
    tables = ", ".join(f"{{ image = {list(image)}, metres = {list(metres)} }}" for image, metres in points)
    site.config.write_text(f"{site.config.read_text()}ground_points = [{tables}]\n")


def test_square_metres_and_fill_reach_the_subscriber(site, broker):
    subscriber = broker.start().subscribe()
    site.configure({"full_at": 0.5}, mqtt={"url": broker.url}).upload_river(1)
    add_points(site, [((x, y), (96 * x, 54.4 * y)) for x, y in ((0, 0), (1, 0), (1, 1), (0, 1), (0.3, 0.6))])
    assert "fit within 0.00 m" in site.run("check").stdout
    site.once()
    [reading], [state] = subscriber.wait("reading"), subscriber.wait("state")
    assert reading["in_system_m2"] == state["in_system_m2"] == pytest.approx(reading["in_system_px"] / 100, abs=0.01)
    assert state["fill"] == pytest.approx(reading["coverage"] / 0.5, abs=1e-3)
