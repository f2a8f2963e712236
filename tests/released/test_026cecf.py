"""What users stored with the first release opens whole."""

import json
import re
import shutil
import sqlite3
import tarfile
import time
from contextlib import closing
from pathlib import Path

import httpx2
import numpy as np
import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from edge.capture.decode import encode_jpeg
from edge.fleet import schema
from edge.fleet.database import open_database
from edge.simulate.river import draw_river
from tests.support.fleet import Fleet, reading
from tests.support.servers import wait_for
from tests.support.site import river_jpeg


@pytest.fixture
def released(tmp_path):
    with tarfile.open(Path(__file__).with_name("026cecf.tar.xz")) as archive:
        archive.extractall(tmp_path / "released")
    return tmp_path / "released"


@pytest.fixture
def old(site, released):
    """The site as that release left it. Returns its readings."""
    shutil.copytree(released / "box", site.folder, dirs_exist_ok=True)
    return [
        reading | {"unrecognised": None, "remeasured_at": None}
        for reading in json.loads((released / "readings.json").read_text())
    ]


def test_the_box_is_read_before_it_is_upgraded_and_is_left_as_it_was(site, old):
    before = (site.data / "readings.db").read_bytes()
    assert [json.loads(line) for line in site.run("readings", "--format", "jsonl").stdout.splitlines()] == old
    assert "3 readings unsent" in site.run("check", ok=None, cwd=site.folder).stdout
    site.run("backup", site.folder / "copy.db")
    assert (site.data / "readings.db").read_bytes() == before
    url = site.dashboard()
    page = httpx2.get(url).text
    assert "overdue" in page
    alarmed = re.search(r'<td><button class="link" data-reading="(.+?)"', page)[1]
    shown = httpx2.get(f"{url}/sites/{old[0]['site']}/{old[0]['camera']}/reading.json?id={alarmed}").json()
    assert httpx2.get(url + shown["picture"]).headers["content-type"] == "image/jpeg"


def test_the_box_delivers_its_outbox_and_keeps_its_alarm_and_its_view(site, old, broker):
    subscriber = broker.start().subscribe()
    site.config.write_text(site.config.read_text().replace("mqtt://127.0.0.1:1", broker.url))
    site.upload(f"{time.time() - 90:.0f}.jpg", encode_jpeg(np.roll(draw_river(0.6, 8), 90, 1), 92), age=90)
    site.upload(f"{time.time() - 60:.0f}.jpg", river_jpeg(9, 0.6))
    site.once()
    received = subscriber.wait("reading", 4)
    assert received[:2] == old[3:]
    assert [reading["status"] for reading in received[2:]] == ["moved", "ok"]
    assert [reading for reading in site.readings() if reading["box"] == old[0]["box"]] == old
    assert [(event["kind"], event["reading_id"]) for event in subscriber.wait("event")] == [("full", old[4]["id"])]
    assert subscriber.wait("state")[-1]["alarms"] == ["full"]
    assert site.backlog() == 0


def test_a_damaged_box_database_is_salvaged_while_it_is_upgraded(site, old):
    data = bytearray((site.data / "readings.db").read_bytes())
    with closing(sqlite3.connect(site.data / "readings.db")) as db:
        [(page,)] = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'outbox'")
    data[4096 * (page - 1) : 4096 * page] = b"\x55" * 4096
    (site.data / "readings.db").write_bytes(data)
    assert "damaged" in site.once("--send-for", "0").stderr
    assert site.readings() == old
    assert site.backlog() >= len(old) + 1


@pytest.mark.parametrize(
    ("kind", "variant", "coverages", "tolerance"),
    [("dense", "fp32", [0.413], 0.002), ("dense", "auto", [0.400, 0.410], 0.005), ("forest", "auto", [0.392], 0.002)],
)
def test_model_files_measure_as_they_did(site, released, kind, variant, coverages, tolerance):
    """That release's INT8 overflows on a CPU without VNNI, so it has two figures."""
    site.configure(model={"path": released / f"{kind}.model", "variant": variant})
    [found] = site.analyze(released / "river.jpg")
    assert found["coverage"] in [pytest.approx(coverage, abs=tolerance) for coverage in coverages]


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_the_collector_is_upgraded_and_takes_in_what_it_set_aside(tmp_path, released, broker, request, kind):
    url = f"sqlite:///{released}/fleet.db"
    if kind == "postgresql":
        url = request.getfixturevalue("postgres").new_database()
        with psycopg.connect(url) as db:
            db.execute((released / "fleet.sql").read_text())
    box = broker.start().subscribe()
    with closing(Fleet(tmp_path, broker.url, url)) as fleet:
        fleet.start()
        box.publish(*reading("later", 1, unrecognised=0.25))
        wait_for(lambda: fleet.count() == 5)
        old = json.loads((released / "readings.json").read_text())[:3]
        stored = fleet.rows("SELECT id, coverage FROM readings WHERE site = 'test' ORDER BY seq")
        assert stored == [(reading["id"], reading["coverage"]) for reading in old]
        assert fleet.rows("SELECT status FROM readings WHERE site = 'newer'") == [("unfamiliar",)]
        assert fleet.rows("SELECT kind FROM events WHERE site = 'newer'") == [("flood",)]
        assert fleet.count("set_aside") == 1
        assert fleet.rows("SELECT count(*) FROM latest WHERE site = 'newer' AND leaf = 'state'") == [(1,)]
        overview = httpx2.get(fleet.url).text
        assert "2 malformed" not in overview
        assert 'data-verdict="clear"' not in overview, "its state said so, of a reading that was years old"
    engine, _ = open_database(url)
    with engine.connect() as db:
        assert compare_metadata(MigrationContext.configure(db), schema.metadata) == []
    engine.dispose()
