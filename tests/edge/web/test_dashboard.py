import csv
import re
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from zoneinfo import ZoneInfo

import httpx2
import numpy as np
import pytest
from playwright.sync_api import expect

from edge.capture.decode import Frame, encode_jpeg
from edge.reading import parse_time
from edge.simulate import river
from tests.support.browser import DESKTOP, PHONE, draw, visit
from tests.support.history import write_years
from tests.support.servers import LOOPBACK, PASSWORD, wait_for
from tests.support.site import Site, river_jpeg

NORTH = "/sites/test/north"


@pytest.fixture(scope="module")
def year(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("year")).configure({"full_at": 0.6, "timezone": "Asia/Kolkata"})
    readings = write_years(site.load(), 1)
    yield site.dashboard(), readings
    site.close()


@pytest.mark.parametrize("viewport", [PHONE, DESKTOP])
def test_a_year_is_drawn_within_the_screen_and_weighs_little(browser, year, viewport):
    with visit(browser, f"{year[0]}{NORTH}?range=year", viewport) as page:
        expect(page.locator("#chart")).to_have_attribute("data-points", re.compile(r"3[67]\d"))
        weights = page.evaluate("performance.getEntries().map((entry) => entry.encodedBodySize ?? 0)")
        assert 20_000 < sum(weights) < 100_000
        assert page.evaluate("document.documentElement.scrollWidth") == viewport["width"]
        expect(page.locator("#days tr")).to_have_count(15)


def test_gaps_stay_gaps_and_days_are_local(year):
    url, readings = year
    times, _, mean, _ = httpx2.get(f"{url}{NORTH}/chart.json?range=month").json()["columns"]
    joined = [b - a for a, b, one, two in zip(times, times[1:], mean, mean[1:], strict=False) if None not in (one, two)]
    assert (mean.count(None) > 60, max(joined) < 4 * 3600) == (True, True)

    days = list(csv.DictReader(httpx2.get(f"{url}{NORTH}/days.csv").content.decode("utf-8-sig").splitlines()))
    local = [
        (str(datetime.fromtimestamp(parse_time(r.captured_at), ZoneInfo("Asia/Kolkata")).date()), r) for r in readings
    ]
    one = next(day for day in days[100:] if int(day["good_readings"]))
    own = [r.coverage for day, r in local if day == one["day"] and r.status == "ok"]
    assert sum(int(day["readings"]) for day in days) == len(readings)
    assert [float(one[key]) for key in ("mean_coverage", "most_coverage")] == pytest.approx(
        [np.mean(own), max(own)], abs=1e-6
    )
    rows = csv.DictReader(httpx2.get(f"{url}{NORTH}/readings.csv", timeout=60).content.decode("utf-8-sig").splitlines())
    assert [row["id"] for row in rows] == [reading.id for reading in readings]


def test_only_its_own_page_on_loopback_can_look_or_change(site):
    url, before = site.dashboard(), site.config.read_text()
    change = {"url": f"{url}{NORTH}/region", "json": {"full_at": 0.5}}
    refused = [
        httpx2.get(url, headers={"Host": "rebound.example"}),
        httpx2.get(url, headers={"Host": "127.0.0.1.rebound.example:80"}),
        httpx2.get(url, headers={"X-Forwarded-For": "192.0.2.1"}),
        httpx2.post(**change, headers={"Host": "rebound.example", "Sec-Fetch-Site": "same-origin"}),
        httpx2.post(**change, headers={"Origin": "http://localhost:1"}),
        httpx2.post(**change, headers={"Origin": "null"}),
        httpx2.post(**change, headers={"Sec-Fetch-Site": "same-site"}),
        httpx2.post(change["url"], content='{"full_at": 0.5}', headers={"Content-Type": "text/plain"}),
    ]
    assert [response.status_code for response in refused] == [403] * len(refused)
    assert httpx2.post(change["url"], json={"source": "/etc"}).status_code == 400
    assert site.config.read_text() == before
    assert httpx2.post(**change, headers={"Origin": url}).json()["full_at"] == 0.5
    odd = ("/sites/test/south", "/sites/%00/x", f"{NORTH}/picture.jpg?reading=..", f"{NORTH}/chart.json?range=x")
    assert [httpx2.get(url + path).status_code for path in odd] == [404, 404, 404, 400]


def test_any_other_address_needs_a_password(site):
    assert "password_file" in site.configure(dashboard={"listen": "0.0.0.0:0"}).run("serve", ok=False).stderr
    (site.folder / "secret").write_text(f"{PASSWORD}é\n")
    url = site.configure(dashboard={"listen": 0, "password_file": "secret"}).dashboard()
    logins = (None, ("anyone", PASSWORD), ("anyone", f"{PASSWORD}é"))
    assert [httpx2.get(url, auth=login, headers={"Host": "box.example"}).status_code for login in logins] == [
        401,
        401,
        200,
    ]


def test_a_busy_port_stops_no_measuring(site):
    with socket.create_server((LOOPBACK, 0)) as taken:
        site.configure(dashboard={"listen": taken.getsockname()[1]}).upload_river(1)
        site.start()
        wait_for(site.readings)
        assert "WARNING the dashboard cannot listen" in site.log.read_text()
        assert "cannot listen" in site.run("serve", ok=False).stderr


def test_a_new_site_is_drawn_in_the_browser_and_measures_without_a_restart(browser, site, camera):
    seeds, shift = iter(range(10**6)), [0]
    camera.picture = lambda: encode_jpeg(np.roll(river.draw_river(0.5, next(seeds)), shift[0], 1), 92)
    site.configure({"source": camera.url, "roi": None, "barrier": None, "upstream": None})
    with visit(browser, site.dashboard("run")) as page:
        expect(page.locator(".verdict")).to_contain_text("not set up yet")
        page.click("text=Edit the region")
        expect(page.locator("#frame")).to_have_js_property("naturalWidth", 960)
        draw(page, "roi", [river.ROI[n] for n in (0, 2, 1, 3)])
        expect(page.locator("#preview")).to_contain_text("crosses itself")
        page.click("#save")
        expect(page.locator("#outcome")).to_contain_text("Not saved")
        for tool, points in {
            "roi": river.ROI,
            "barrier": river.BARRIER,
            "upstream": [river.UPSTREAM],
            "ground": river.ROI,
        }.items():
            draw(page, tool, points)
        for field, metres in zip(page.locator("#ground input").all(), np.ravel(river.CORNERS_M), strict=True):
            field.fill(str(metres))
        page.fill("#full-at", "30")
        expect(page.locator("#preview")).to_contain_text("grid of 1 m")
        assert page.locator(".grid").count() > 30
        page.click("#save")
        expect(page.locator("#outcome")).to_contain_text("Saved")
        page.click("text=Back")
        expect(page.locator("#now .alarm")).to_have_text("full")
        saved = site.load().cameras[0]
        assert (np.abs(np.subtract(saved.roi, river.ROI)).max() < 0.004, saved.full_at) == (True, 0.3)
        assert site.readings()[-1]["in_system_m2"] > 50
        page.locator("#events button").first.click()
        kept = httpx2.get(page.url.partition("/sites")[0] + page.locator("#viewed[src]").get_attribute("src"))
        page.click("text=Close")
        yellow = Frame.parse(kept.content).pixels()[370, 480]
        assert (yellow[0] > 220, yellow[2] < 140) == (True, True)

        shift[0] = 90
        page.get_by_role("link", name="accept the view").click()
        expect(page.locator("#frame")).to_have_js_property("naturalWidth", 960)
        page.click("#accept")
        expect(page.locator("#outcome")).to_contain_text("Put each ground point on its place")
        assert site.readings()[-1]["status"] == "moved"
        page.check("#ground-is-right")
        page.click("#accept")
        expect(page.locator("#outcome")).to_contain_text("accepted")
        wait_for(lambda: site.readings()[-1]["status"] == "ok")
        page.click("text=Back")
        page.locator("#chart[data-points]").wait_for()
        site.close()
        expect(page.locator("#stale")).to_contain_text("No answer")


@pytest.mark.parametrize("cameras", [1, 2], ids=["a camera's page", "the overview"])
def test_an_open_page_shows_its_age_and_then_unknown_once_the_daemon_stops(browser, site, cameras):
    site.configure(*({"name": f"n{n}", "full_at": 0.9} for n in range(cameras))).upload("a.jpg", river_jpeg(), age=20)
    url = site.dashboard("run")
    wait_for(lambda: len(site.readings()) == cameras)
    with visit(browser, url) as page:
        page.clock.install()
        page.reload()
        expect(page.locator(".said").first).to_contain_text("Clear")
        site.close()
        page.clock.run_for(12_000)
        expect(page.locator("#stale")).to_contain_text("No answer. This page is 1")
        page.clock.run_for(300_000)
        expect(page.locator(".said").first).to_have_text("Unknown: this page gets no answer; it was clear.")
        expect(page.locator("[data-age]").first).to_have_text(re.compile(r"[56]\smin ago"))
        expect(page.locator(".card.clear")).to_have_count(0)


@pytest.mark.long
def test_a_busy_page_costs_no_capture(site, camera):
    seeds = iter(range(10**6))
    camera.picture = lambda: river_jpeg(next(seeds))
    write_years(site.configure({"source": camera.url, "every": "3s"}).load(), 0.1)
    url, until = site.dashboard("run"), time.time() + 11

    def browse(path):
        while time.time() < until:
            httpx2.get(f"{url}{NORTH}{path}", timeout=60)

    with ThreadPoolExecutor() as pool:
        list(pool.map(browse, ["", "/readings.csv", "/chart.json?range=year", "/picture.jpg"]))
    slots = [parse_time(r["captured_at"]) // 3 for r in site.readings() if r["model"] not in (None, "simulated")][1:]
    assert (len(slots) >= 2, set(np.diff(slots)) <= {0, 1}) == (True, True)
