import httpx2
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import edge
from edge.arrays import iou
from edge.config.units import Endpoint
from edge.simulate import river
from edge.web.server import serve
from export.paint import features
from export.paint.album import open_album
from export.paint.easel import Easel
from export.paint.page import make_app
from tests.support.browser import TABLET, drag, pinch, visit
from tests.support.site import river_jpeg


def mat(seed):
    return np.abs(river.draw_river(0.5, seed).astype(int) - river.TRASH).max(2) < 40


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Starts the page afresh, as after a kill."""
    monkeypatch.setattr(features, "_CONTEXT_PX", 224)
    (folder := tmp_path / "labels").mkdir()
    for seed in range(3):
        (folder / f"{seed}.jpg").write_bytes(river_jpeg(seed))
    encoder = features.Encoder()

    def start():
        album = open_album(folder)
        app = make_app(album, Easel(list(album.values()), encoder), tmp_path / "river.model", steps=60)
        return serve(app, Endpoint("127.0.0.1", 0))

    return start


def test_from_unlabelled_pictures_to_a_model_by_painting(browser, start, tmp_path):
    def shows(picture, strokes):
        expect(page.locator("#easel")).to_have_attribute("data-shown", f"{picture} {strokes}", timeout=60_000)

    with visit(browser, url := start(), TABLET, has_touch=True) as page:
        shows(1, 0)
        drag(page, "#sheet", (0.3, 0.62), (0.7, 0.62))
        page.keyboard.press("2")
        drag(page, "#sheet", (0.3, 0.3), (0.7, 0.3))
        page.click("text=Something else")
        drag(page, "#sheet", (0.05, 0.1), (0.05, 0.6))
        drag(page, "#sheet", (0.3, 0.6), (0.7, 0.6))
        shows(1, 4)
        page.keyboard.press("Control+z")
        shows(1, 3)
        page.click("#redo")
        shows(1, 4)
        page.click("#undo")
        pinch(page, "#viewport")
        shows(1, 3)
        assert page.locator("#sheet").bounding_box()["width"] > 1.5 * TABLET["width"]
        page.click("#train")
        expect(page.locator("#stage")).to_contain_text("Accept at least one")
    assert httpx2.get(url, headers={"Host": "rebound.example"}).status_code == 403

    with visit(browser, url := start()) as page:
        shows(1, 3)
        stale = httpx2.post(f"{url}pictures/{page.input_value('#pictures')}/strokes", json={"revision": 0})
        assert "another tab" in stale.json()["error"]
        page.click("#accept")
        shows(2, 0)
        page.keyboard.press("a")  # With no stroke of its own.
        shows(3, 0)
        for seed in (0, 1):
            assert iou(np.asarray(Image.open(tmp_path / f"labels/{seed}_mask.png")) == 1, mat(seed)) > 0.7
        page.click("#train")
        expect(page.locator("#tried a")).to_contain_text(["2.jpg"], timeout=120_000)
    assert iou(edge.load(tmp_path / "river.model").measure(river_jpeg(2)).trash, mat(2)) > 0.7
