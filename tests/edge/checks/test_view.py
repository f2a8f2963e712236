import json

import httpx2
import numpy as np
import pytest

from benchmarks.trust.material import BOAT_FRAMES, REMOUNTS, UNDER_THE_BRIDGE, jakarta_days
from edge.capture.decode import Frame, encode_jpeg
from edge.capture.shot import Shot
from edge.checks.checker import FrameChecker, Unmeasurable, check_picture
from edge.checks.memory import CheckerMemory
from edge.checks.thumbnail import Thumbnail
from edge.measure.geometry import Geometry
from edge.pipeline import Pipeline
from edge.simulate import river
from edge.simulate.river import draw_river
from tests.support.faults import shifted, veiled
from tests.support.sight import river_camera, show
from tests.support.site import RIVER


def elsewhere(seed, fill=0):
    """The camera points another way: nothing outside the region is where it was."""
    return np.roll(draw_river(fill, seed)[::-1], 300, 1)


def wake(site, image):
    """The status of one frame, with nothing remembered but what is on disk."""
    config = site.load()
    pipeline = Pipeline(config, memory=CheckerMemory(config.data_dir, keep=True))
    data = encode_jpeg(image, 92)
    return pipeline.read(config.cameras[0], Shot(str(hash(data)), 0, False, data)).reading.status


def test_a_turned_camera_is_moved_from_its_first_frame_until_it_is_put_back():
    camera = river_camera()
    assert [show(camera, elsewhere(seed)).status for seed in range(2, 6)] == ["moved"] * 4
    assert show(camera, draw_river(0.9, 6)).status == "ok"


def test_a_typed_region_is_anchored_to_the_first_good_frame_after_it(site):
    site.configure({"roi": "all", "barrier": "none", "upstream": None})
    assert wake(site, shifted(0.2, 0.05)(draw_river(0.5, 1), None)) == "ok"  # The camera is still being aimed.
    assert wake(site, draw_river(0.5, 2)) == "moved"
    site.configure()
    assert [wake(site, draw_river(0.5, 3) // 20), wake(site, draw_river(0.5, 4))] == ["dark", "ok"]
    site.configure({"full_at": 0.3, "barrier_reach": 0.05})
    assert wake(site, shifted(0.08, 0)(draw_river(0.5, 5), None)) == "moved"


def test_a_drawn_region_is_anchored_to_the_picture_on_which_it_was_drawn(site, camera):
    site.configure({"source": camera.url, "roi": None, "barrier": None, "upstream": None})
    url = site.dashboard()
    with httpx2.Client(base_url=f"{url}/sites/test/north", headers={"Origin": url}, timeout=60) as page:
        token = page.post("/frame", json={}).headers["Picture-Token"]
        page.post("/region", json=RIVER | {"picture": token}).raise_for_status()
    assert wake(site, shifted(0.08, 0)(draw_river(0.5, 1), None)) == "moved"
    assert wake(site, draw_river(0.5, 2)) == "ok"


def test_a_view_from_the_first_release_opens_without_its_wrong_references(site):
    folder = site.data / "views/north"
    folder.mkdir(parents=True)
    for name, image in {"anchor.npy": draw_river(0.5, 0), "wrong.npy": elsewhere(1)}.items():
        np.save(folder / name, Thumbnail.of(image, river.SIZE_WH).rgb)
    (folder / "state.json").write_text(json.dumps({"references": [["anchor.npy", 0, 0], ["wrong.npy", 0, 0]]}))
    assert wake(site, elsewhere(2)) == "moved"
    assert wake(site, veiled(0.8, (205, 208, 212))(draw_river(0.9, 3), None)) == "unfamiliar"
    assert wake(site, draw_river(0.5, 4)) == "ok"


def test_a_damaged_history_costs_neither_the_anchor_nor_a_reading(site):
    assert wake(site, draw_river(0.5, 0)) == "ok"
    folder = site.data / "views/north"
    (folder / json.loads((folder / "state.json").read_text())["day"]["frames"][0]).write_bytes(b"")
    assert [wake(site, elsewhere(1)), wake(site, draw_river(0.5, 2))] == ["moved", "ok"]


def test_a_colour_camera_at_dusk_over_grey_water_is_not_infrared():
    image = np.random.default_rng(0).normal(45, 6, (270, 480, 1)).repeat(3, 2)
    image[:15] *= (1.15, 0.95, 0.85)  # A rusty rail along the top.
    assert not check_picture(Thumbnail.of(image.astype(np.uint8), (480, 270)), Geometry()).infrared


@pytest.fixture(scope="module")
def real_days(real_data):
    def thumbnail(path):
        frame = Frame.parse(path.read_bytes())
        return Thumbnail.of(frame.pixels((960, 540)), frame.size_wh)

    days = jakarta_days(real_data)
    return {
        name: [thumbnail(path) for path in days[name] if not path.stem.endswith(BOAT_FRAMES)]
        for name in set(sum(REMOUNTS, ()))
    }


@pytest.mark.parametrize("geometry", [UNDER_THE_BRIDGE, Geometry()], ids=["region", "all"])
@pytest.mark.parametrize("days", [*REMOUNTS, *(pair[::-1] for pair in REMOUNTS)], ids=" to ".join)
def test_every_frame_after_a_real_remount_is_moved_and_none_is_learned(real_days, days, geometry):
    checker = FrameChecker()
    before, after = (real_days[day] for day in days)
    for number, thumbnail in enumerate(before):
        checker.check(check_picture(thumbnail, geometry), f"before {number}")
    references = list(checker.view.references)
    for number, thumbnail in enumerate(after):
        with pytest.raises(Unmeasurable) as refusal:
            checker.check(check_picture(thumbnail, geometry), f"after {number}")
        assert refusal.value.status == "moved"
    assert checker.view.references == references
