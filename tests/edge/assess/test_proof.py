"""`clear` needs proof, and old news calls nobody."""

import os
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from edge.config.units import DAY, HOUR
from edge.reading import parse_time
from tests.support.box import EMPTY, FULL, Box
from tests.support.site import Site
from tests.support.troubles import YEAR


@pytest.fixture
def box(site, clocks):
    return Box(site, clocks)


def test_clear_holds_for_an_hour_and_says_until_when(box, clocks):
    state = box.watch([EMPTY] * 2)
    assert state.verdict == "clear"
    assert parse_time(state.valid_until) == pytest.approx(parse_time(state.coverage_at) + HOUR, abs=1)
    clocks.wait(HOUR - 60)
    assert box.state().verdict == "clear"
    clocks.wait(120)
    assert (box.state().verdict, box.state().overdue) == ("unknown", True)


def test_recent_follows_the_spacing_of_a_slow_camera(box, clocks):
    box.watch([EMPTY] * 4, every=6 * HOUR)
    clocks.wait(6.5 * HOUR)
    assert box.state().verdict == "clear"
    clocks.wait(HOUR)
    assert box.state().verdict == "unknown"


@pytest.mark.parametrize("behind", [7 * YEAR, DAY], ids=["reset to 2020", "a day behind"])
def test_a_camera_whose_clock_falls_back_is_not_clear_while_it_fills(box, behind):
    assert box.watch([EMPTY] * 2).verdict == "clear"
    for _ in range(10):
        state = box.watch([FULL], dated_ago=behind)
        assert state.verdict == "unknown"
        assert "camera's clock" in state.reason
    assert box.events() == ["+blind_camera"]
    assert box.watch([FULL] * 2).verdict == "full"


def test_late_uploads_alone_prove_nothing(box):
    state = box.watch([EMPTY] * 3, dated_ago=3 * HOUR)
    assert (state.verdict, state.overdue) == ("unknown", True)


def test_a_picture_whose_time_is_in_doubt_proves_nothing(box):
    box.configure(time_format="%Y-%m-%d_%H%M")
    box.upload(EMPTY, name="other.jpg")
    assert box.wake().reason.startswith("the time of the last reading is unsure")


def test_the_same_bytes_written_again_prove_nothing(box, clocks):
    path = box.upload(EMPTY, name="latest.jpg")
    verdicts = []
    for _ in range(6):
        verdicts.append(box.wake().verdict)
        clocks.wait(1000)
        os.utime(path, (clocks.wall - 20,) * 2)
    assert verdicts == ["clear"] * 4 + ["unknown"] * 2
    assert box.state().overdue


@pytest.mark.parametrize("live_before", [0, 3])
@pytest.mark.parametrize(("age", "own_dates"), [(3 * HOUR, False), (30 * DAY, False), (30 * DAY, True)])
def test_an_archive_is_history_and_calls_nobody(box, live_before, age, own_dates):
    if live_before:
        box.watch([EMPTY] * live_before)
    for n in range(5):
        box.upload(FULL, **{"arrived_ago" if own_dates else "dated_ago": age + 900 * n})
    assert box.wake().verdict != "full"
    assert box.watch([EMPTY]).verdict == "clear"
    assert box.events() == []
    assert len(box.site.readings()) == live_before + 6


def test_a_backlog_that_leads_up_to_now_has_its_events(box):
    for n, fill in enumerate([EMPTY, EMPTY, EMPTY, FULL, FULL, FULL, *[EMPTY] * 8][::-1]):
        box.upload(fill, arrived_ago=20 + 900 * n)
    box.wake()
    assert [event for event in box.events() if "full" in event] == ["+full", "-full"]


@pytest.mark.parametrize("error", [-57 * YEAR, -3 * DAY, 2 * YEAR])
@pytest.mark.parametrize("reboots", [False, True])
def test_silence_is_overdue_however_wrong_the_boxs_clock(box, clocks, error, reboots):
    clocks.service, clocks.error = True, error
    box.upload(EMPTY, name="a.jpg")
    assert box.wake().verdict == "clear"
    if reboots:
        clocks.reboot()
        assert box.wake().verdict == "unknown", "nothing tells how long it was off"
    clocks.wait(2 * HOUR)
    state = box.wake()
    assert (state.verdict, state.overdue) == ("unknown", True)


def test_a_box_that_powers_off_and_is_dated_after_time_sync_judges_as_one_that_stays_on(box, clocks, tmp_path):
    fills = [*np.linspace(0.2, 0.85, 14), EMPTY, EMPTY]
    trends = [box.watch([fill], name=f"{n}.jpg").rate_per_hour for n, fill in enumerate(fills)]

    sleeper, its_trends = Box(Site(tmp_path / "sleeper"), clocks), []
    clocks.service = True
    for n, fill in enumerate(fills):
        clocks.reboot(900)
        clocks.synchronised, clocks.error = False, -57 * YEAR
        sleeper.upload(fill, name=f"{n}.jpg")
        daemon = sleeper.daemon()
        daemon.visit(sleeper.site.load().cameras[0])
        clocks.synchronised, clocks.error = True, 0
        daemon.run_once(0, 0)
        its_trends.append(sleeper.state().rate_per_hour)
    assert {"+full_soon", "+full", "+emptied"} <= set(box.events())
    assert sleeper.events() == box.events()
    assert its_trends == pytest.approx(trends, abs=0.005)


@pytest.mark.parametrize("same_folder", [False, True], ids=["a mount point", "emptied in place"])
def test_a_drop_folder_that_is_suddenly_empty_is_unknown_with_the_cause(box, tmp_path, same_folder):
    box.watch([EMPTY] * 2)
    away = tmp_path / "away"
    if same_folder:
        away.mkdir()
        for path in list(box.site.uploads.iterdir()):
            path.rename(away / path.name)
    else:
        box.site.uploads.rename(away)
        box.site.uploads.mkdir()
    for _ in range(2):
        state = box.wake()
        assert (state.verdict, state.status) == ("unknown", "unreachable")
        assert "mount" in state.reason
    box.site.uploads.rmdir()
    away.rename(box.site.uploads)
    assert box.watch([EMPTY]).verdict == "clear"
    assert [reading["status"] for reading in box.site.readings()].count("ok") == 3


@pytest.mark.parametrize(("keep_uploads", "faults"), [("1s", 0), (None, 1)], ids=["by us", "by a script"])
def test_a_folder_that_is_cleared_out_as_a_habit_is_no_fault(box, clocks, keep_uploads, faults):
    box.configure(keep_uploads=keep_uploads)
    for _ in range(3):
        box.watch([EMPTY])
        clocks.wait(60)
        for path in [] if keep_uploads else box.site.uploads.iterdir():
            path.unlink()
        box.wake()
        box.wake()
    assert not list(box.site.uploads.iterdir())
    assert box.state().verdict == "clear"
    assert len(box.site.readings()) == 3 + faults


def test_a_new_full_at_is_judged_at_once_and_a_new_region_waits_for_a_picture(box):
    coverage = box.watch([0.5] * 2).coverage
    for share, verdict, alarms in ((0.9, "full", ("full",)), (1.1, "clear", ()), (None, "unknown", ())):
        box.configure(full_at=share and coverage * share)
        assert (box.state().verdict, box.state().alarms) == (verdict, alarms)
        box.wake()
    assert box.events() == ["+full", "-full"]
    box.configure(barrier="none", upstream=None)
    assert box.state().reason == "the region has changed since the last reading"


def test_a_picture_is_never_surely_taken_after_it_arrived(box, clocks):
    box.upload(EMPTY, dated_ago=-7 * HOUR, arrived_ago=7 * HOUR)
    assert box.wake().verdict == "unknown"
    [reading] = box.site.readings()
    assert (parse_time(reading["captured_at"]), reading["time_sure"]) == (clocks.true - 7 * HOUR, False)
    assert "seems to keep UTC+07:00" in box.site.run("check", cwd=box.site.folder).stdout


def test_a_date_that_time_sync_shows_to_be_impossible_is_put_right(box, clocks):
    clocks.service, clocks.error = True, -57 * YEAR
    box.upload(EMPTY, dated_ago=-7 * HOUR)
    assert box.wake().verdict == "unknown"
    clocks.synchronised, clocks.error = True, 0
    assert box.wake().verdict == "clear"
    [reading] = box.site.readings()
    assert (parse_time(reading["captured_at"]), reading["time_sure"]) == (clocks.true - 20, False)


def test_a_cloned_disk_with_a_new_site_judges_only_its_own_river(box, clocks, tmp_path):
    assert box.watch([FULL] * 2).verdict == "full"
    clone = Box(Site(tmp_path / "clone"), clocks)
    shutil.copytree(box.site.folder, clone.site.folder, copy_function=shutil.copyfile, dirs_exist_ok=True)
    for path in clone.site.uploads.iterdir():
        os.utime(path, (clocks.wall - 15,) * 2)
    clone.configure("other")
    for state in (clone.state(), clone.wake()):
        assert (state.verdict, state.coverage, state.alarms) == ("unknown", None, ())
    state = clone.watch([EMPTY])
    assert (state.verdict, state.seq) == ("clear", 1)
    assert sorted(reading["site"] for reading in clone.site.readings()) == ["other", "test", "test"]
    assert (clone.events(), clone.site.backlog()) == (["+full"], 4)


def test_an_events_picture_outlasts_the_others(box, clocks):
    box.watch([EMPTY, FULL, FULL, FULL])
    for _ in range(6):
        clocks.wait(6 * DAY)
        box.wake()
    with closing(sqlite3.connect(box.site.data / "readings.db")) as db:
        pinned = {box.site.data / path for (path,) in db.execute("SELECT picture FROM events")}
    assert set(box.site.data.rglob("*.jpg")) == pinned
    assert len(pinned) == 2, "those of full and blind_camera"
