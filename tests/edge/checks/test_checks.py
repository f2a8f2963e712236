import json
from collections import Counter, defaultdict

import pytest

from edge.arrays import at_most, size_of
from edge.capture.decode import Frame, encode_jpeg
from edge.capture.files import list_files
from edge.checks.checker import FrameChecker, Unmeasurable, check_picture
from edge.checks.thumbnail import Thumbnail
from edge.measure.geometry import Geometry
from edge.measure.layout import lay_out
from edge.simulate.river import TRASH, draw_river
from tests.support.faults import FAULTS, ORDINARY, grain, shifted, stamp
from tests.support.labels import SITE
from tests.support.site import painted, river_jpeg

CASES = FAULTS | {name: ("ok", change) for name, change in ORDINARY.items()}
UNDER_THE_BRIDGE = Geometry(((0.08, 0.3), (0.85, 0.3), (0.85, 1), (0.08, 1)))


def judge(checker, image, geometry=SITE, **options):
    try:
        checker.check(check_picture(Thumbnail.of(image, size_of(image)), geometry, **options), object())
    except Unmeasurable as error:
        return error.status
    return "ok"


def verifier(name, images, geometry):
    """The status of a changed frame, after a few good ones, all with a ticking clock burned in."""
    status, change = CASES[name]
    checker, catchment = FrameChecker(), lay_out(geometry, size_of(images[0])).catchment
    assert {judge(checker, stamp(image, n), geometry) for n, image in enumerate(images[:2])} == {"ok"}
    return judge(checker, stamp(change(images[1 if status == "frozen" else 2], catchment), 10), geometry)


@pytest.fixture(scope="module")
def drawn_frames():
    return [grain(draw_river(0.3, seed)) for seed in range(5)]


@pytest.mark.parametrize("name", CASES)
def test_on_the_drawn_river(drawn_frames, name):
    assert verifier(name, drawn_frames, SITE) == CASES[name][0]


@pytest.mark.parametrize("geometry", [SITE, Geometry()], ids=["region", "all"])
def test_filling_and_emptying_are_ordinary(geometry):
    checker = FrameChecker()
    assert {judge(checker, draw_river(fill, n), geometry) for n, fill in enumerate([1, 0, 1.5, 0, 0.5])} == {"ok"}


def test_a_lone_mat_drifting_on_calm_water_is_neither_a_covered_lens_nor_a_turned_camera():
    checker = FrameChecker()
    pictures = (painted((TRASH, x, y, x + 120, y + 50)) for x, y in ((100, 200), (300, 240), (600, 300)))
    assert [judge(checker, picture, Geometry()) for picture in pictures] == ["ok"] * 3


def test_an_old_picture_sent_again_is_frozen(drawn_frames):
    checker = FrameChecker()
    assert [judge(checker, drawn_frames[n]) for n in (0, 1, 2, 0)] == ["ok", "ok", "ok", "frozen"]


def test_creeping_is_measured_from_the_anchor(drawn_frames):
    checker = FrameChecker()
    statuses = [judge(checker, shifted(0.012 * n, 0)(image, None)) for n, image in enumerate(drawn_frames)]
    assert statuses == ["ok", "ok", "ok", "moved", "moved"]


def test_checks_carry_across_wake_ups_until_the_view_returns_or_is_accepted(site):
    def wake(picture):
        number = len(site.readings())
        site.upload(f"{1_750_000_000 + number}.jpg", picture)
        site.once()
        return site.readings()[number]["status"]

    def turned(seed):
        return encode_jpeg(shifted(0.08, 0)(draw_river(0.5, seed), None))

    pictures = river_jpeg(1), river_jpeg(1), turned(2), river_jpeg(3), turned(4)
    assert list(map(wake, pictures)) == ["ok", "frozen", "moved", "ok", "moved"]
    assert all(r["coverage"] is None and r["detail"] for r in site.readings() if r["status"] != "ok")
    sample = site.folder / "sample.jpg"
    sample.write_bytes(turned(5))
    assert site.analyze(sample)[0]["status"] == "moved"
    site.run("accept-view", "--camera", "north")
    assert site.analyze(sample)[0]["status"] == "ok"
    assert [wake(turned(6)), wake(river_jpeg(7))] == ["ok", "moved"]


def load(paths):
    return [(frame := Frame.parse(path.read_bytes())).pixels(at_most(frame.size_wh, 960)) for path in paths]


@pytest.fixture(scope="module")
def views(real_data, standin):
    """Each camera's frames and geometries. The Jakarta cameras were mounted afresh each day."""
    jakarta = defaultdict(list)
    for path in list_files(real_data / "data/jakarta"):
        jakarta[f"{path.stem[-4:]} {path.name[18:28]}"].append(path)
    cameras = jakarta | {name: list_files(real_data / "data/foam" / name) for name in ("evening", "foam3", "rain")}
    found = {name: (paths, [Geometry(), UNDER_THE_BRIDGE]) for name, paths in cameras.items()}
    for name, site in json.loads((standin / "sites.json").read_text()).items():
        roi, barrier = (site[key] and tuple(map(tuple, site[key])) for key in ("roi", "barrier"))
        found[name] = (list_files(standin / "images" / name), [Geometry(roi, barrier, tuple(site["upstream"]))])
    return found


def test_real_and_composited_frames_are_not_rejected(views):
    for name, (paths, geometries) in views.items():
        images = load({path.read_bytes(): path for path in paths}.values())  # One file is there twice.
        for geometry in geometries:
            checker = FrameChecker()
            assert Counter(judge(checker, image, geometry) for image in images) == {"ok": len(images)}, name


def test_faults_put_into_real_and_composited_frames(views):
    wrong, trials = [], 0
    for camera, (paths, geometries) in views.items():
        if len(paths) >= 5 and "04-30" not in camera:
            images, trials = load(paths[:5]), trials + len(CASES)
            found = {name: verifier(name, images, geometries[-1]) for name in CASES}
            wrong += [(camera, name, status) for name, status in found.items() if status != CASES[name][0]]
    print(f"{len(wrong)} wrong of {trials}: {wrong}")
    assert wrong == []


def test_a_camera_that_was_really_remounted_has_moved(views):
    before, after = (load(views[f"cam6 2018-{day}"][0][:4]) for day in ("04-30", "05-02"))
    checker = FrameChecker()
    assert [judge(checker, image, UNDER_THE_BRIDGE) for image in before + after][-2:] == ["moved", "moved"]


def test_real_infrared_is_dark_unless_the_model_knows_it(real_data):
    images = load(list_files(real_data / "data/night"))
    for infrared, expected in ((False, "dark"), (True, "ok")):
        checker = FrameChecker()
        assert [judge(checker, image, Geometry(), knows_infrared=infrared) for image in images] == [
            "ok",
            expected,
            expected,
        ]
