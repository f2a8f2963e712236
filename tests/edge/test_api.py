import json

import numpy as np
import pytest

import edge
from edge.capture.decode import Frame, encode_jpeg
from edge.simulate import river
from tests.support.site import COLOUR_MODEL, RIVER, interceptor, river_jpeg


@pytest.fixture(scope="module")
def model():
    return edge.load(COLOUR_MODEL)


def test_a_path_bytes_and_an_array_give_the_command_lines_figures(model, site):
    path = site.upload("a.jpg", river_jpeg())
    [printed] = site.analyze(path)
    for picture in (path, str(path), path.read_bytes(), Frame.parse(path.read_bytes()).pixels()):
        result = model.measure(picture, **RIVER)
        assert result.status == "ok"
        assert (result.coverage, result.out_system_px) == (printed["coverage"], printed["out_system_px"])
    assert result.trash.dtype == bool
    assert result.trash.shape == river.SIZE_WH[::-1]
    assert result.trash.sum() == pytest.approx(printed["in_system_px"], rel=0.01)
    assert model.measure(path, **{key: np.array(points) for key, points in RIVER.items()}).coverage == result.coverage


def test_analyze_with_a_model_needs_no_config_and_draws_what_it_refuses(model, tmp_path):
    pictures = {"1.jpg": river_jpeg(), "2.jpg": encode_jpeg(river.draw_river(0.5, 1) // 20), "3.jpg": b"cut"}
    pictures["4.jpg"] = encode_jpeg(river.draw_river(0.2, 2)[::-1, :700])  # Quite another view.
    for name, data in pictures.items():
        (tmp_path / name).write_bytes(data)
    run = interceptor("analyze", "--model", COLOUR_MODEL, "--overlays", "out", *pictures, cwd=tmp_path)
    printed = [json.loads(line) for line in run.stdout.splitlines()]
    assert [reading["status"] for reading in printed] == ["ok", "dark", "corrupt", "ok"]
    assert [reading["coverage"] for reading in printed] == [model.measure(data).coverage for data in pictures.values()]
    _, dark, *_ = drawn = sorted((tmp_path / "out").iterdir())
    assert len(drawn) == 4
    assert Frame.parse(dark.read_bytes()).pixels()[:30].max() > 200, "the reason is written on it"


def test_a_refused_picture_has_no_figures_but_an_overlay_that_a_notebook_shows(model):
    result = model.measure(river.draw_river(0.5, 1) // 20)
    assert (result.status, result.coverage, result.trash) == ("dark", None, None)
    overlay = result.overlay()
    assert np.array_equal(Frame.parse(overlay._repr_png_()).pixels(), overlay)
    assert Frame.parse(result._repr_png_()).size_wh == river.SIZE_WH


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"picture": np.zeros((64, 64, 3))}, "uint8 RGB"),
        ({"picture": np.zeros((64, 64), np.uint8)}, "uint8 RGB"),
        ({"roi": [[0, 0], [900, 0], [900, 500]]}, "divide pixels"),
        ({"barrier": river.BARRIER}, "needs upstream"),
    ],
)
def test_a_wrong_argument_is_named(model, arguments, cause):
    with pytest.raises(edge.UserError, match=cause):
        model.measure(**{"picture": river_jpeg()} | arguments)
