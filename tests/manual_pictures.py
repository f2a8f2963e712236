"""Make the manual's pictures of the statuses and of the editor: python -m tests.manual_pictures"""

import io
import tempfile
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from benchmarks.trust.weather import fog
from edge.capture.decode import Frame, encode_jpeg
from edge.simulate.river import draw_river
from tests.support.browser import chromium, visit
from tests.support.site import ROOT, Site

TILE_WH = (360, 204)
TITLE_PX = 30


def scenes():
    """Each status, and a picture that earns it after those before it."""
    rng = np.random.default_rng(0)
    covered = draw_river(0.5, 4)
    cv2.ellipse(covered, (430, 260), (330, 190), 20, 0, 360, (35, 30, 25), -1)
    return {
        "ok": draw_river(0.5, 1),
        "frozen": draw_river(0.5, 1),
        "unfamiliar": fog(draw_river(0.5, 2), None, rng),
        "dark": draw_river(0.5, 3) // 12,
        "obscured": covered,
        "moved": np.roll(draw_river(0.5, 5), 120, 1),
    }


def statuses(site):
    """The pictures as the camera sent them, each under the status that the daemon gave it."""
    pictures = [encode_jpeg(picture, 92) for picture in scenes().values()]
    for number, picture in enumerate(pictures):
        site.upload(f"{1_750_000_000 + 900 * number}.jpg", picture)
    site.once()
    given = [reading["status"] for reading in site.readings()]
    assert given == list(scenes()), given
    width, height = TILE_WH[0] + 10, TILE_WH[1] + TITLE_PX
    sheet = Image.new("RGB", (3 * width, 2 * height + 5), "white")
    for number, (status, picture) in enumerate(zip(given, pictures, strict=True)):
        left, top = number % 3 * width + 5, number // 3 * height
        sheet.paste(Image.fromarray(Frame.parse(picture).pixels(TILE_WH)), (left, top + TITLE_PX))
        ImageDraw.Draw(sheet).text((left, top + 6), status, "black", ImageFont.load_default(18))
    return sheet


def editor(site):
    site.upload_lately(10)
    site.once()
    url = f"{site.dashboard()}/sites/test/north"
    with chromium() as browser, visit(browser, url, {"width": 1100, "height": 900}) as page:
        page.get_by_text("Edit the region").click()
        page.wait_for_load_state("networkidle")
        return Image.open(io.BytesIO(page.screenshot())).convert("RGB")


if __name__ == "__main__":
    for make in (statuses, editor):
        with tempfile.TemporaryDirectory() as folder:
            site = Site(Path(folder))
            try:
                make(site).quantize(dither=Image.Dither.NONE).save(ROOT / f"docs/{make.__name__}.png", optimize=True)
            finally:
                site.close()
