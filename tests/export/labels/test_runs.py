import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools import mask as coco

from export.labels.runs import Runs

sides = st.integers(1, 60)


def random_mask(seed, width, height):
    rng = np.random.default_rng(seed)
    return (rng.random((height, width)) < rng.choice([0, 0.02, 0.5, 0.98, 1])).repeat(2, 0)[:height]


@given(st.integers(0, 999), sides, sides)
def test_set_operations_are_numpys(seed, width, height):
    a, b = random_mask(seed, width, height), random_mask(seed + 1, width, height)
    x, y = Runs.from_mask(a), Runs.from_mask(b)
    assert ((x & y).to_mask() == a & b).all()
    assert (Runs.union([x, y], (width, height)).to_mask() == a | b).all()
    assert x.iou(y) == (a & b).sum() / max((a | b).sum(), 1)


@given(st.integers(0, 999), sides, sides, sides, sides)
def test_resizing_takes_the_pixel_under_each_centre(seed, width, height, new_width, new_height):
    mask = random_mask(seed, width, height)
    rows, columns = (
        (2 * np.arange(new) + 1) * old // (2 * new) for old, new in ((height, new_height), (width, new_width))
    )
    runs = Runs.from_rle(coco.encode(np.asfortranarray(mask, np.uint8)))
    assert (runs.to_mask() == mask).all()
    assert (runs.resized((new_width, new_height)).to_mask() == mask[rows][:, columns]).all()


@given(st.lists(st.tuples(st.floats(-50, 900), st.floats(-50, 700)), min_size=3, max_size=9))
def test_polygons_fill_as_pycocotools_fills_them(points):
    expected = coco.decode(coco.frPyObjects([np.ravel(points).tolist()], 600, 800))[..., 0]
    assert (Runs.from_polygons([np.ravel(points)], (800, 600)).to_mask() == expected).all()


@pytest.mark.parametrize("counts", [[5, 5], [120, -20], "", "o"])
def test_wrong_run_lengths_are_refused(counts):
    with pytest.raises(ValueError, match="run lengths"):
        Runs.from_rle({"size": [10, 10], "counts": counts})
