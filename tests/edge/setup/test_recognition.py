import pytest

from edge.capture.decode import encode_jpeg
from edge.setup.check import examine
from edge.simulate.river import draw_river
from tests.support.sight import quantised_to_nothing, taught
from tests.support.site import river_jpeg


def failures(site):
    return [finding.text for finding in examine(site.load(), site.folder / "check") if finding.severity == "FAIL"]


def test_a_model_that_was_quantised_until_it_finds_nothing_fails_and_gives_no_zero(site):
    site.configure(model=quantised_to_nothing(site.folder / "blind.onnx"))
    [without_a_picture] = failures(site)
    assert "finds no trash in any picture" in without_a_picture
    site.upload("a.jpg", river_jpeg())
    assert failures(site) == [without_a_picture]
    site.once()
    [reading] = site.readings()
    assert reading["status"] == "unfamiliar"
    assert reading["variant"] == "int8"


@pytest.mark.parametrize("had_its_own", [False, True], ids=["from the start", "in place of its own"])
def test_another_sites_model_fails_and_gives_no_zero(site, had_its_own):
    if had_its_own:
        site.upload("0.jpg", river_jpeg(0, 0), age=600)
        site.once()
    other_river = [draw_river(0.4, seed)[::-1, :, ::-1].copy() for seed in range(3)]  # Brown, and laid out otherwise.
    site.configure(model=taught(site.folder / "other.model", other_river))
    for seed in range(1, 7):
        site.upload(f"{seed}.jpg", river_jpeg(seed, 0))
    [failure] = failures(site)
    assert "colour that this water is not known to have" in failure
    site.once()
    assert {reading["status"] for reading in site.readings()[had_its_own:]} == {"unfamiliar"}


def test_a_good_model_over_an_empty_river_passes(site):
    site.upload("a.jpg", encode_jpeg(draw_river(0, 0)))
    assert failures(site) == []
