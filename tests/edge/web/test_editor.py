import tomllib

import httpx2
import numpy as np
import pytest
from playwright.sync_api import expect

from edge.capture.decode import encode_jpeg
from edge.simulate import river
from tests.support.browser import PHONE, drag, draw, on_screen, pinch, visit
from tests.support.site import GROUND, Site, river_jpeg

TRIANGLE = [(0.2, 0.2), (0.8, 0.2), (0.5, 0.9)]
UNDRAWN = {"roi": None, "barrier": None, "upstream": None}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("editor"))
    site.upload("a.jpg", river_jpeg())
    yield site, f"{site.dashboard()}/sites/test/north/region"
    site.close()


def saved(site):
    return tomllib.loads(site.config.read_text())["camera"][0]


def save(page, outcome="Saved."):
    page.click("#save")
    expect(page.locator("#outcome")).to_contain_text(outcome)
    expect(page.locator("#outcome")).to_be_in_viewport()


def test_only_my_own_change_is_saved_and_a_conflict_is_shown(browser, served):
    site, url = served
    site.configure(UNDRAWN)
    with visit(browser, url) as page:
        page.fill("#full-at", "40")
        save(page)
        assert saved(site).keys().isdisjoint(UNDRAWN)
        site.configure({"full_at": 0.4})  # By hand, meanwhile.
        page.fill("#full-at", "45,5 %")
        save(page)
        assert (saved(site)["full_at"], saved(site)["roi"]) == (0.455, np.array(river.ROI).tolist())

        site.configure({"full_at": 0.7})
        page.fill("#full-at", "50")
        save(page, 'Somebody else has changed "Full at"')
        assert saved(site)["full_at"] == 0.7
        page.click("#take-theirs")
        expect(page.locator("#full-at")).to_have_value("70")
        site.configure({"full_at": 0.8})
        page.fill("#full-at", "50")
        save(page, "Somebody else")
        page.click("#keep-mine")
        expect(page.locator("#outcome")).to_contain_text("Saved.")
        assert saved(site)["full_at"] == 0.5


def test_a_survey_in_degrees_is_undone_one_step_at_a_time(browser, served):
    site, url = served
    site.configure()
    degrees = [(52 + north / 111_267, 4 + east / 68_678) for east, north in river.CORNERS_M]
    with visit(browser, url) as page:
        draw(page, "ground", river.ROI)
        fields = page.locator("#ground input")
        for field, value in zip(fields.all(), np.ravel(degrees), strict=True):
            field.fill(f"{value:.8f}")
        expect(page.locator("#preview")).to_contain_text("If those numbers are latitude and longitude")
        page.click("#undo")
        expect(fields.last).to_have_value("")
        expect(fields.nth(6)).to_have_value("52.00000000")
        page.click("#redo")
        page.select_option("#unit", "degrees")
        save(page)
    in_degrees = site.load().cameras[0].geometry
    in_metres = site.configure({"ground_points": GROUND}).load().cameras[0].geometry
    areas = [own.plane.on_water(own.catchment).area for own in (in_degrees, in_metres)]
    assert areas[0] == pytest.approx(areas[1], rel=0.01)


def test_on_a_phone_points_are_inserted_moved_and_deleted_and_a_pinch_only_zooms(browser, served):
    site, url = served
    site.configure(UNDRAWN)
    with visit(browser, url, PHONE, has_touch=True) as page:
        draw(page, "roi", TRIANGLE)
        drag(page, "#sheet", (0.5, 0.2), (0.5, 0.05))
        drag(page, "#sheet", (0.5, 0.9), (0.6, 0.8))
        page.touchscreen.tap(*on_screen(page, "#sheet", TRIANGLE[0]))
        page.click("#delete")
        pinch(page, "#viewport")
        assert page.locator("#sheet").bounding_box()["width"] > 2 * PHONE["width"]
        page.fill("#full-at", "lots")
        expect(page.locator("#full-at-problem")).to_have_text("Type a number from 1 to 100, such as 60.")
        page.fill("#full-at", "")

        page.context.set_offline(True)
        save(page, "Check the connection")
        with page.expect_event("dialog") as leaving:
            page.on("dialog", lambda dialog: dialog.dismiss())
            page.evaluate("location.reload()")
        assert leaving.value.type == "beforeunload"
        page.context.set_offline(False)
        save(page)
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert np.allclose(saved(site)["roi"], [(0.5, 0.05), (0.8, 0.2), (0.6, 0.8)], atol=0.01)
    assert saved(site)["barrier"] == "none"


def test_a_region_is_drawn_by_keyboard(browser, served):
    site, url = served
    site.configure(UNDRAWN)
    with visit(browser, url) as page:
        page.focus("#viewport")
        for key in (
            "Enter",
            "Shift+ArrowUp",
            "Enter",
            "Shift+ArrowLeft",
            "Enter",
            "Enter",
            "Delete",
            ",",
            "ArrowRight",
        ):
            page.keyboard.press(key)
        page.press("#save", "Enter")
        expect(page.locator("#outcome")).to_contain_text("Saved.")
    assert saved(site)["roi"] == [[0.5, 0.45], [0.45, 0.5], [0.505, 0.5]]


def test_accepting_a_view_saves_the_drawing_and_anchors_the_picture_that_was_shown(browser, site):
    def turned(by, seed):
        return encode_jpeg(np.roll(river.draw_river(0.5, seed), by, 1), 92)

    site.upload("1.jpg", turned(90, 1), age=600)
    with visit(browser, url := f"{site.dashboard()}/sites/test/north/region") as page:
        draw(page, "roi", [(0.3, 0.2), (0.9, 0.2), (1, 1), (0.1, 1)])
        site.upload("2.jpg", turned(-90, 2))  # Nobody has seen this one.
        page.click("#accept")
        expect(page.locator("#outcome")).to_contain_text("accepted")
    assert saved(site)["roi"][2] == [1, 1]
    assert [reading["status"] for reading in site.analyze(site.uploads)] == ["ok", "moved"]
    assert "no longer has this picture" in httpx2.post(url, json={"accept_view": True}).json()["error"]
