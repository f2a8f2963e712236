import csv
import re
import time
from contextlib import closing
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from playwright.sync_api import expect

from benchmarks.load import score_loads
from edge.assess.load import LoadFit
from edge.simulate.webhook import start_webhook
from tests.support.browser import PHONE, visit
from tests.support.fleet import Fleet
from tests.support.history import store
from tests.support.servers import wait_for
from tests.support.site import interceptor, river_jpeg

ZONE = ZoneInfo("Asia/Kolkata")
START = datetime(2025, 3, 1, tzinfo=ZONE).timestamp()


def table(folder):
    with (folder / "report.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.mark.long
def test_the_range_of_an_estimate_holds_the_truth_about_as_often_as_it_says():
    held = score_loads(range(2000, 2012), 90).held
    assert len(held) > 80
    assert 0.82 < np.mean(held) < 0.97


def test_there_is_no_estimate_from_few_or_scattered_weighings_or_for_a_far_larger_mat():
    steady = [(0.3, 900), (0.2, 640), (0.4, 1150), (0.3, 930), (0.25, 700), (0.35, 1100)]
    assert LoadFit.of(steady).estimate(0.5).likely == pytest.approx(1500, rel=0.03)
    assert LoadFit.of(steady).estimate(0.9) is None
    assert LoadFit.of(steady[:5]) is None
    assert LoadFit.of([*steady, (0.3, 90), (0.3, 5000)]) is None


def test_a_month_follows_the_sites_zone_and_keeps_estimates_apart(site, tmp_path):
    def coverage(hour):  # It is full from 08:00 on every second day, and emptied at 13:00.
        return 0.1 + 0.5 * (32 <= hour % 48 < 37) + 0.3 * (6 <= hour % 48 < 32)

    hours = [n / 4 for n in range(4 * 24 * 16) if not 14 * 24 <= n / 4 < 15 * 24]
    readings = [(START + 3600 * hour, coverage(hour) if 6 <= hour % 24 < 18 else "dark") for hour in hours]
    client = store(site.configure({"timezone": ZONE.key, "full_at": 0.55, "every": "15m"}), readings)
    rows = [
        f"2025-03-{day:02} 13:00,{kg},"
        for day, kg in zip(range(2, 14, 2), (1000, 1100, 900, 1050, 950, 1000), strict=True)
    ]
    edges = ["2025-02-28 23:59,1,", '2025-03-31 23:59,0.5,"<script>=1</script>"', "2025-04-01 00:01,1,"]
    (tmp_path / "a.csv").write_text("\n".join(["time,kg,note", *rows, *edges]))
    assert "Stored 9" in interceptor("extractions", "import", tmp_path / "a.csv", "-c", site.config).stdout
    site.run("report", "--month", "2025-03", "-o", tmp_path)

    [row] = table(tmp_path)
    assert (row["site"], row["camera"], row["kg"], row["extractions"], row["unweighed"]) == (
        "test",
        "north",
        "6000.5",
        "7",
        "2",
    )
    assert int(row["estimated_kg_least"]) < 2000 < int(row["estimated_kg_most"])
    assert float(row["hours_full"]) == pytest.approx(8 * 5, abs=2)
    assert float(row["median_hours_full_to_emptied"]) == pytest.approx(5, abs=0.5)
    assert float(row["daylight_measured"]) == pytest.approx(15 / 31, abs=0.01)
    page = (tmp_path / "report.html").read_text()
    assert "&lt;script&gt;=1" in page
    assert not re.search(r'<script|(src|href)="(?!data:|#)', page)
    assert client.get("/report.csv?month=2025-03").text.encode() == (tmp_path / "report.csv").read_bytes()


def test_from_a_full_barrier_to_a_message_a_weight_and_the_fleets_report(browser, site, broker, tmp_path):
    messages, start = [], int(time.time()) - 3000
    webhook = start_webhook(lambda message: messages.append(message) or True)
    site.configure({"full_at": 0.5}, mqtt={"url": broker.start().url, "pictures": "readings"})
    site.config.write_text(f'{site.config.read_text()}[[notify]]\nurl = "{webhook}"\nalarms = ["full"]')
    with closing(Fleet(tmp_path, broker.url, database := f"sqlite:///{tmp_path}/fleet.db")) as fleet:
        fleet.start()
        for n, fill in enumerate([0.9] * 6 + [0.1] * 3):
            site.upload(f"{start + 300 * n}.jpg", river_jpeg(n, fill))
        with visit(browser, site.dashboard("run"), PHONE, has_touch=True) as page:
            page.click("text=Enter the weight")
            page.fill("[name=kg]", "1,250")
            page.keyboard.press("Enter")
            expect(page.locator("#entry-outcome")).to_contain_text("1.25 kg or 1250 kg")
            page.fill("[name=kg]", "1250")
            page.fill("[name=note]", "<b>two boats</b>")
            page.click("#entry button.primary")
            expect(page.locator("#extractions")).not_to_contain_text("Enter the weight")
            page.click("text=Correct")
            page.fill("[name=kg]", "1205,5")
            page.keyboard.press("Enter")
            expect(page.locator("#extractions td").nth(1)).to_contain_text("205.5\N{NO-BREAK SPACE}kg <b>two boats</b>")
            wait_for(lambda: fleet.rows("SELECT kg FROM extractions") == [(1205.5,)])
            [(at,)] = fleet.rows("SELECT at FROM extractions")
            page.select_option("[name=month]", at[:7])
            page.click("button:text-is('Open')")
            expect(page.locator("dd strong")).to_contain_text("205.5")
            assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
        interceptor("report", "--month", at[:7], "--database", database, "-o", tmp_path)
        assert [row["kg"] for row in table(tmp_path)] == ["1205.5"]
        assert fleet.count("daily_pictures") > 0
    assert len(messages) == 1
