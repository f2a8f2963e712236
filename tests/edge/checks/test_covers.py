import cv2
import numpy as np
import pytest

from edge.checks.appearance import Appearance
from edge.checks.covers import under_glare
from edge.checks.thumbnail import Thumbnail
from edge.simulate.river import SIZE_WH, WATER, draw_river
from tests.support.sight import river_camera, show

SHADE = tuple(0.65 * level for level in WATER)
"""Calm water may have this colour, so only the scenery can tell that it is dirt."""
ON_THE_MAT = ((400, 360), (570, 360))
ON_THE_BANKS = ((70, 90), (890, 90), (480, 20))


def splashed(places, colour=SHADE):
    image = draw_river(0.4, 5)
    for place in places:
        cv2.circle(image, place, 65, colour, -1)
    return image


def test_dirt_on_the_scenery_shows_that_the_same_dirt_hides_a_part_of_the_mat():
    reading = show(river_camera(fill=0.4), splashed(ON_THE_MAT + ON_THE_BANKS))
    assert reading.status == "unfamiliar"
    assert "behind dirt on the glass" in reading.detail


@pytest.mark.parametrize("colour", [SHADE, WATER], ids=["dirt", "the river, risen"])
def test_a_cover_on_the_scenery_alone_hides_nothing(colour):
    assert show(river_camera(fill=0.4), splashed(ON_THE_BANKS, colour)).status == "ok"


@pytest.mark.parametrize(("halo", "hides_trash"), [(60, True), (1, False)], ids=["in the lens", "a reflection"])
def test_glare_counts_only_if_the_mat_fades_into_it(halo, hides_trash):
    image = np.full((544, 960, 3), 120, np.uint8)
    image[300:] = np.random.default_rng(0).integers(0, 200, (244, 960, 1))
    distance = np.hypot(np.arange(960) - 480, np.arange(544)[:, None] - 240)
    glare = (1 - (distance - 60) / (2 * halo)).clip(0, 1)
    image = (image + (255 - image) * glare[..., None]).astype(np.uint8)
    frame = Appearance.of(Thumbnail.of(image, SIZE_WH), (glare < 0.7) & (np.arange(544)[:, None] >= 300))
    water = frame.water >= 0.5
    assert under_glare(frame, water, np.zeros_like(water)).any() == hides_trash
