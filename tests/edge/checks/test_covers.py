import cv2
import numpy as np
import pytest

from edge.checks.appearance import Appearance
from edge.checks.covers import under_glare
from edge.checks.thumbnail import Thumbnail
from edge.simulate.river import SIZE_WH, TRASH, WATER, draw_river
from tests.support.sight import river_camera, show

SHADE = tuple(0.65 * level for level in WATER)
"""Calm water may have this colour, so only the scenery can tell that it is dirt."""
ON_THE_MAT = ((400, 360), (570, 360))
ON_THE_BANKS = ((70, 90), (890, 90))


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


@pytest.mark.parametrize(("place", "hides_trash"), [((480, 330), True), ((480, 150), False)])
def test_glare_counts_only_beside_a_mat(place, hides_trash):
    image = cv2.circle(draw_river(0.4, 5), place, 40, (255, 255, 255), -1)
    trash = (np.abs(image.astype(int) - TRASH).max(2) < 30) & (np.arange(SIZE_WH[1]) > 280)[:, None]
    frame = Appearance.of(Thumbnail.of(image, SIZE_WH), trash)
    water = frame.water >= 0.5
    assert under_glare(frame, water, np.zeros_like(water)).any() == hides_trash
