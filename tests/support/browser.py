"""Chromium, and a person's way of drawing in the editor."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

PHONE, DESKTOP = {"width": 360, "height": 740}, {"width": 1280, "height": 900}
TABLET = {"width": 820, "height": 1100}
expect.set_options(timeout=30_000)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        program = shutil.which("chromium") or shutil.which("chromium-browser")
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-quic"])
        yield browser
        browser.close()


@contextmanager
def visit(browser, url, viewport=DESKTOP, **options):
    """Fails if a script does, or if the page asks for anything that the dashboard does not serve itself."""
    problems, origin = [], "/".join(url.split("/")[:3])
    with browser.new_context(viewport=viewport, **options) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: "Security Policy" in message.text and problems.append(message.text))
        page.on("request", lambda request: origin in request.url or problems.append(request.url))
        page.goto(url)
        yield page
    assert not problems


def on_screen(page, selector, point):
    page.locator(selector).evaluate("(shown) => shown.scrollIntoView({block: 'center'})")
    box = page.locator(selector).bounding_box()
    return box["x"] + min(point[0] * box["width"], box["width"] - 1), box["y"] + min(
        point[1] * box["height"], box["height"] - 1
    )


def drag(page, selector, start, end):
    page.mouse.move(*on_screen(page, selector, start))
    page.mouse.down()
    page.mouse.move(*on_screen(page, selector, end), steps=3)
    page.mouse.up()


def pinch(page, selector):
    """Two fingers, which land one after the other and spread to three times as far apart."""
    x, y = on_screen(page, selector, (0.5, 0.5))
    screen = page.context.new_cdp_session(page)
    for kind, offsets in [
        ("Start", [-25]),
        ("Start", [-25, 25]),
        ("Move", [-50, 50]),
        ("Move", [-75, 75]),
        ("End", []),
    ]:
        fingers = [{"x": x + offset, "y": y, "id": n} for n, offset in enumerate(offsets)]
        screen.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": fingers})


def draw(page, tool, points):
    page.locator("label", has=page.locator(f"[value={tool}]")).click()
    expect(page.locator("#frame")).not_to_have_js_property("naturalWidth", 0)
    page.click("#clear")
    for point in points:
        page.mouse.click(*on_screen(page, "#sheet", point))
