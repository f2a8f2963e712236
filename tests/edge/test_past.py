import json
from datetime import UTC, datetime

import numpy as np

from edge.capture.decode import encode_jpeg
from edge.reading import format_time
from edge.simulate import river
from tests.support.box import EMPTY, FULL, Box
from tests.support.fleet import Fleet
from tests.support.servers import wait_for
from tests.support.site import river_jpeg

NARROW = [(0.3, 0.2), (0.7, 0.2), (0.8, 1.0), (0.2, 1.0)]


def write_archive(folder, pictures):
    folder.mkdir(exist_ok=True)
    for name, data in pictures.items():
        (folder / name).write_bytes(data)
    return folder


def test_an_archive_is_stored_once_with_its_own_times_and_calls_nobody(site, clocks, tmp_path):
    box = Box(site, clocks)
    box.watch([EMPTY] * 3, every=60)
    times = [int(clocks.true) - 600 * n for n in (4, 3, 2, 1)]
    names = [f"{datetime.fromtimestamp(at, UTC):%H.%M.%S on %d-%m-%y}.jpg" for at in times]
    pictures = {name: river_jpeg(50 + n, FULL) for n, name in enumerate(names)} | {"holiday.jpg": river_jpeg(60)}
    archive = write_archive(tmp_path / "archive", pictures)
    dated = ("--time-format", "%H.%M.%S on %d-%m-%y")

    shown = site.run("import", archive, *dated, "--dry-run").stdout
    assert f"{datetime.fromtimestamp(times[0], UTC).isoformat()}\t{names[0]}" in shown
    assert len(site.readings()) == 3
    first = site.run("import", archive, *dated, ok=False)
    assert "Imported 4 of 5 pictures: 4 ok" in first.stdout
    assert "skipping holiday.jpg" in first.stderr
    (archive / "holiday.jpg").unlink()
    assert "4 were stored already" in site.run("import", tmp_path / "archive/..", *dated, ok=None).stdout

    imported = [reading for reading in site.readings() if reading["box"] == "import"]
    assert sorted(reading["captured_at"] for reading in imported) == [format_time(at) for at in times]
    assert len(list(site.data.glob("pictures/*/*/*.jpg"))) == 7
    assert {path.name: path.read_bytes() for path in archive.iterdir()}.items() < pictures.items()
    assert box.watch([EMPTY], every=60).verdict == "clear"
    assert box.events() == [], "a full barrier ten minutes ago is not `emptied` now"
    assert "4 were stored already" in site.run("import", site.uploads).stdout


def test_new_figures_replace_the_old_and_an_earlier_view_keeps_its_region(site, tmp_path):
    def turned(seed):
        return encode_jpeg(np.roll(river.draw_river(0.5, seed), 90, 1), 92)

    site.upload_river(1, 2)
    site.once()
    for n in (3, 4):
        site.upload(f"{1_750_000_000 + 900 * n}.jpg", turned(n))
    site.upload("1750009000.jpg", b"no picture", age=3600)
    site.once()
    before = site.readings()
    assert [reading["status"] for reading in before] == ["ok", "ok", "moved", "moved", "corrupt"]

    (model := tmp_path / "better.onnx").write_bytes(site.load().model.path.read_bytes() + b"\x32\x01x")
    site.configure({"roi": NARROW}, model=model)
    said = site.run("remeasure").stdout
    assert "4 of 5 readings have a picture fit to be measured" in said
    after = site.readings()
    assert [reading["status"] for reading in after] == ["ok"] * 4 + ["corrupt"]
    for key in ("id", "captured_at", "seq", "file"):
        assert [reading[key] for reading in after] == [reading[key] for reading in before]
    present = site.load().cameras[0].geometry.digest
    assert [reading["geometry"] for reading in after[:4]] == [before[0]["geometry"]] * 2 + [present] * 2
    assert {reading["model"] for reading in after[:4]}.isdisjoint(reading["model"] for reading in before)

    earlier = map(json.loads, site.run("readings", "--earlier", "--format", "jsonl").stdout.splitlines())
    assert [reading | {"remeasured_at": None} for reading in earlier] == before[:4]
    assert "4 were up to date" in site.run("remeasure").stdout
    assert site.readings() == after


def test_the_collector_takes_amendments_beside_a_running_daemon_and_old_subscribers_hear_none(site, broker, tmp_path):
    broker.start()
    subscriber = broker.subscribe()
    site.configure(mqtt={"url": broker.url}).upload_lately(1, 2)
    site.start()
    subscriber.wait("reading", 2)
    archive = write_archive(tmp_path / "archive", {f"{1_750_000_000 + n}.jpg": river_jpeg(50 + n) for n in range(3)})
    site.run("import", archive)
    wait_for(lambda: site.backlog() == 0)

    fleet = Fleet(tmp_path, broker.url, f"sqlite:///{tmp_path}/fleet.db")
    try:
        fleet.start()  # It has missed all of that, and asks for it.
        wait_for(lambda: fleet.count() == 5)
        heard = subscriber.records("reading")
        site.configure({"roi": NARROW}, mqtt={"url": broker.url})
        assert "5 have new figures" in site.run("remeasure").stdout
        expected = sorted((own["id"], own["captured_at"], own["coverage"]) for own in site.readings())
        wait_for(lambda: sorted(fleet.rows("SELECT id, captured_at, coverage FROM readings")) == expected)
        assert subscriber.records("reading") == heard
        assert {reading["file"] for reading in heard} == {path.name for path in site.uploads.iterdir()}
        assert fleet.count("set_aside") == 0
    finally:
        fleet.close()
