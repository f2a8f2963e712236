from functools import partial

import cv2
import numpy as np
import pytest

from benchmarks import light
from benchmarks.trust import weather
from benchmarks.trust.camera import Camera
from benchmarks.trust.material import BOAT_FRAMES, UNDER_THE_BRIDGE, jakarta_days
from benchmarks.trust.pasting import mat_tiles, paste_mat
from edge.arrays import size_of
from edge.capture.decode import Frame, encode_jpeg
from edge.checks.appearance import Appearance
from edge.checks.familiarity import LASTING, Familiarity, Teaching
from edge.checks.second_look import disagreement
from edge.checks.thumbnail import Thumbnail
from edge.checks.visibility import Visibility
from edge.measure.geometry import Geometry
from edge.measure.layout import lay_out
from edge.measure.overlay import OverlayMasks
from edge.pipeline import measure_frame
from edge.simulate.river import SIZE_WH, TRASH, WATER, draw_river
from export.labels.reader import read_labels
from tests.support.faults import veiled
from tests.support.labels import SITE
from tests.support.sight import river_camera, show, taught
from tests.support.site import river_jpeg

CATCHMENT = lay_out(SITE, SIZE_WH).catchment
FOG = (205, 208, 212)


def with_unknown_mat(image, share, seed=0):
    """Dark litter, which the colour model takes for water."""
    pieces = np.random.default_rng(seed).normal(0, 22, (SIZE_WH[1] // 4, SIZE_WH[0] // 4, 1)) + WATER
    litter = cv2.resize(pieces.clip(0, 255).astype(np.uint8), SIZE_WH, interpolation=cv2.INTER_NEAREST)
    left = CATCHMENT.sum(0).cumsum() <= share * CATCHMENT.sum()
    return np.where((CATCHMENT & left)[..., None], litter, image)


def agrees(_):
    """A second look that gives the same answer."""
    return 0


def muddy(image):
    water = np.abs(image.astype(int) - WATER).sum(2) < 60
    return np.where(water[..., None], image + np.array([25, -15, -30]), image).clip(0, 255).astype(np.uint8)


@pytest.fixture(scope="module")
def full():
    """A camera over a full barrier. Tests only try pictures out on it."""
    return river_camera()


@pytest.fixture(scope="module")
def river_model(tmp_path_factory):
    return taught(tmp_path_factory.mktemp("taught") / "river.model", [draw_river(n / 3, 50 + n) for n in range(3)])


@pytest.mark.parametrize("kind", weather.HARD[:6] + weather.MILD[:4], ids=lambda kind: kind.__name__)
def test_drawn_weather_gives_the_clear_frames_figure_or_none(full, kind):
    clear = draw_river(0.9, 5)
    right = full.try_out(encode_jpeg(clear)).reading.coverage
    reading = full.try_out(encode_jpeg(kind(clear, CATCHMENT, np.random.default_rng(1)))).reading
    assert reading.status == "ok" or kind in weather.HARD
    assert reading.coverage is None or reading.coverage == pytest.approx(right, rel=0.15)


def test_an_empty_barrier_is_measured_in_the_evening_and_an_unknown_mat_is_not(full):
    def at_evening(image):
        return full.try_out(encode_jpeg(light.evening(image, np.random.default_rng(0)), 92)).reading

    assert at_evening(draw_river(0, 5)).coverage == pytest.approx(0, abs=0.01)
    assert "too rough for water" in at_evening(with_unknown_mat(draw_river(0, 5), 0.3)).detail


def test_a_second_look_differs_where_the_light_hid_trash_from_the_model(full):
    def differs(gain):
        frame = Frame.parse(encode_jpeg((draw_river(0.5, 5) * gain).astype(np.uint8)))
        image, measured = measure_frame(frame, full.model, partial(lay_out, SITE))
        return disagreement(full.model, image, measured, Visibility(gain, light=(gain,) * 3))

    assert differs(1) < 0.01
    assert differs(0.35) == pytest.approx(0.5, abs=0.1)


def test_an_unknown_mat_is_unfamiliar_and_the_overlay_shows_where(full):
    outcome = full.try_out(encode_jpeg(with_unknown_mat(draw_river(0, 5), 0.4), 92))
    assert outcome.reading.status == "unfamiliar"
    assert outcome.reading.coverage is None
    assert outcome.measurement is None
    assert outcome.reading.unrecognised == pytest.approx(0.4, abs=0.08)
    marked = OverlayMasks.unpack(outcome.marks(), SIZE_WH).unrecognised
    assert marked[CATCHMENT].mean() == pytest.approx(0.4, abs=0.1)
    assert marked[:, SIZE_WH[0] // 2 :].mean() < 0.01


def test_a_barrier_that_was_really_emptied_reads_empty_at_once(full):
    reading = full.try_out(river_jpeg(5, 0)).reading
    assert reading.coverage < 0.01
    assert reading.unrecognised < 0.02


def problems(images):
    """What one camera makes of frames in which a model finds no trash."""
    familiarity, model = Familiarity(), Teaching("finds nothing")
    return [familiarity.judge(described(image), 0, SITE, model, None, agrees).problem for image in images]


def test_a_thin_mat_along_the_boom_cannot_vanish_while_it_still_shows():
    def frame(seed, *, has_mat, is_found):
        """A boom of floats, 8 pixels wide in a picture of 64, with 4 pixels of mat on each side."""
        image = np.full((64, 256, 3), 90, np.uint8)
        rows = np.s_[24:40] if has_mat else np.s_[28:36]
        image[rows] = np.random.default_rng(seed).integers(50, 130, image[rows, :, :1].shape)
        boom, trash = np.zeros((2, 64, 256), bool)
        boom[28:36] = True
        trash[24:28] = trash[36:40] = is_found
        return Appearance.of(Thumbnail(image), trash, boom)

    def problem_after_a_mat(last):
        camera, model = Familiarity(), Teaching("any")
        for own in (frame(0, has_mat=False, is_found=False), frame(1, has_mat=True, is_found=True)):
            assert camera.judge(own, float(own.trash.mean()), Geometry(), model, None, agrees).problem is None
        return camera.judge(last, 0, Geometry(), model, None, agrees).problem

    assert problem_after_a_mat(frame(2, has_mat=False, is_found=False)) is None
    assert "a mat that it misses" in problem_after_a_mat(frame(2, has_mat=True, is_found=False))


def test_fog_that_thickens_over_days_never_becomes_usual():
    empty = cv2.resize(draw_river(0, 1), (256, 145), interpolation=cv2.INTER_AREA)
    fog = np.full_like(empty, 90)
    found = problems([*(cv2.addWeighted(empty, left, fog, 1 - left, 0) for left in np.geomspace(1, 0.2, 600)), empty])
    assert found[100] is None
    assert "of its usual contrast" in found[-2]
    assert found[-1] is None


def test_fog_over_the_water_alone_hides_no_part_of_a_mat():
    """It leaves a third of the mat's grain where the model still finds it, and a twelfth where it does not."""
    along = CATCHMENT.sum(0).cumsum() / CATCHMENT.sum()
    pieces = np.random.default_rng(0).normal(0, 40, (SIZE_WH[1] // 4, SIZE_WH[0] // 4))
    litter = cv2.resize(pieces, SIZE_WH, interpolation=cv2.INTER_NEAREST) * (along < 0.6)

    def frame(grain_left, found):
        grey = (128 + litter * grain_left).clip(0, 255).astype(np.uint8)
        return described(np.where(CATCHMENT[..., None], grey[..., None], draw_river(0, 1)), CATCHMENT & (along < found))

    clear, fogged = frame(1, 0.6), frame(np.where(along < 0.3, 0.33, 0.08), 0.3)
    model = Teaching("taught on a clear day", (clear,))
    assert Familiarity().judge(clear, 0.6, SITE, model, None, agrees).problem is None
    assert "too rough for water" in Familiarity().judge(fogged, 0.3, SITE, model, None, agrees).problem


def test_an_unknown_mat_that_grows_over_days_is_never_learned():
    empty = draw_river(0, 1)
    steps = [cv2.resize(with_unknown_mat(empty, 0.015 * n), (256, 145), interpolation=cv2.INTER_AREA) for n in range(9)]
    found = problems(image for image in steps for _ in range(50))
    assert found[100] is None
    assert "too rough for water" in found[-1]


def test_water_that_stays_muddy_is_measured_again():
    camera = river_camera(fill=0.3)
    statuses = [show(camera, muddy(draw_river(0.3, n))).status for n in range(2, 4 + LASTING)]
    assert statuses == ["unfamiliar"] * (LASTING - 1) + ["ok"] * 3


def test_a_full_barrier_that_is_emptied_while_the_river_turns_muddy_is_measured_again():
    camera = river_camera(fill=1)
    assert [show(camera, muddy(draw_river(0, n))).status for n in range(2, 2 + LASTING)][-2:] == ["unfamiliar", "ok"]


def test_a_smooth_cover_that_stays_on_the_mat_is_never_water():
    camera = river_camera(fill=0.6)
    for seed in range(2, 4 + LASTING):
        image = draw_river(0.6, seed)
        image[CATCHMENT & (image[..., 2] > 180)] = (40, 40, 150)
        assert show(camera, image + np.uint8(seed)).status != "ok"


def test_statistics_in_the_file_protect_a_cameras_first_frame(river_model):
    for image in (with_unknown_mat(draw_river(0, 1), 0.3), veiled(0.8, FOG)(draw_river(0.9, 1), None)):
        assert show(Camera(river_model, SITE), image).status == "unfamiliar"
    assert show(Camera(river_model, SITE), draw_river(0.9, 1)).status == "ok"


def test_with_no_statistics_and_no_history_the_first_frame_is_measured():
    assert show(river_camera(frames=0), with_unknown_mat(draw_river(0.2, 1), 0.3)).status == "ok"


def test_litter_that_is_found_on_the_bank_is_not_blur():
    image = draw_river(0.5, 0)
    trash = np.abs(image.astype(int) - TRASH).max(2) < 45
    model = Teaching("of the river alone", (described(image, trash & CATCHMENT),))
    trust = Familiarity().judge(described(image, trash), 0.3, Geometry(), model, None, agrees)
    assert "blurred" not in (trust.problem or "")


def test_light_that_the_model_was_taught_needs_no_second_look():
    def problem(*training):
        model = Teaching("taught", tuple(map(described, training)))
        return Familiarity().judge(described(dusk(3)), 0, SITE, model, None, lambda _: 1).problem

    def dusk(seed):
        return (draw_river(0, seed) * 0.36).astype(np.uint8)

    by_day = draw_river(0, 50), draw_river(0, 51)
    assert problem(*by_day).startswith("the light is only")
    assert problem(*by_day, dusk(52)) is None


def test_fog_after_a_restart_clears_no_alarm_and_its_picture_is_offered_first(site):
    fogged = [encode_jpeg(veiled(0.8, FOG)(draw_river(0.9, seed), None)) for seed in (3, 4)]
    for number, picture in enumerate([river_jpeg(1, 0.9), river_jpeg(2, 0.2), *fogged]):
        site.upload(f"{1_750_000_000 + 900 * number}.jpg", picture)
        if number:
            site.once()
    assert [reading["status"] for reading in site.readings()] == ["ok", "ok", "unfamiliar", "unfamiliar"]
    assert site.readings()[-1]["coverage"] is None
    site.run("frames", "-o", site.folder / "labels", "-n", "2")
    assert {path.read_bytes() for path in site.folder.glob("labels/*.jpg")} == set(fogged)


def described(image, trash=None):
    return Appearance.of(Thumbnail.of(image, size_of(image)), trash)


def small(path):
    return Frame.parse(path.read_bytes()).pixels((480, 270))


def test_the_real_boat_is_unfamiliar_to_a_model_that_finds_no_trash_on_it(real_data):
    familiarity, model = Familiarity(), Teaching("finds nothing")
    refused = [
        path.stem
        for path in jakarta_days(real_data)["cam1 05-08"]
        if familiarity.judge(described(small(path)), 0, UNDER_THE_BRIDGE, model, None, agrees).problem
    ]
    assert [name.endswith(BOAT_FRAMES) for name in refused] == [True, True]


@pytest.mark.parametrize("share", [0.3, 0.55, 0.8])
def test_the_lakes_mats_are_unfamiliar_to_a_model_from_a_quiet_week(real_data, lake_tiles, share):
    days = jakarta_days(real_data)
    model = Teaching("quiet", tuple(described(small(path)) for path in days["cam7 05-02"][::6]))
    clear = small(days["cam2 05-08"][2])
    mat = paste_mat(clear, lay_out(UNDER_THE_BRIDGE, (480, 270)).catchment, share, lake_tiles, np.random.default_rng(0))
    assert Familiarity().judge(described(clear), 0, UNDER_THE_BRIDGE, model, None, agrees).problem is None
    trust = Familiarity().judge(described(mat), 0.02, UNDER_THE_BRIDGE, model, None, agrees)
    assert trust.problem
    assert share / 2 < trust.share < share + 0.05


@pytest.fixture(scope="module")
def lake_tiles(real_data):
    return mat_tiles(real_data / "data/lake/train", 3)


def test_the_foam_tank_in_other_light_is_measured_only_on_proof(real_data):
    """The data has no recording in direct sun, so that is drawn. The evening is real."""
    dataset = read_labels(real_data / "data/foam", "water")

    def labelled(sample, change=lambda image: image):
        return described(change(sample.pixels()), dataset.mask(sample, (424, 240), "in").to_mask())

    def problem(frame, differs=0.0, coverage=0.3):
        return Familiarity().judge(frame, coverage, Geometry(), model, None, lambda _: differs).problem

    recordings = dataset.by_location()
    model = Teaching("foam", tuple(map(labelled, recordings["foam3"][:50:10] + recordings["rain"][:25:5])))
    last = recordings["foam3"][-1]
    assert problem(labelled(last), differs=1) is None, "usual light needs no second look"
    in_sun = labelled(last, lambda image: weather.hard_shadows(image, None, np.random.default_rng(0)))
    for frame in (in_sun, labelled(recordings["evening"][-1])):
        assert problem(frame) is None
        assert problem(frame, differs=0.1)
        assert problem(frame, coverage=0), "finding nothing twice is no proof"
    half = dataset.mask(last, (424, 240), "in").to_mask() & (np.arange(424) < 212)
    assert "looks just like the trash" in problem(described(last.pixels(), half))
