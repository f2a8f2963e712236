import os
import sys
import time
from dataclasses import replace

import pytest

from edge.capture.dropfolder import DropFolder
from edge.checks.memory import CheckerMemory
from edge.daemon.recorder import Recorder
from edge.pipeline import Pipeline
from edge.store.store import Store
from tests.support.site import river_jpeg


@pytest.fixture
def poll(site):
    """One poll by a fresh process's worth of objects, as a wake-up makes, `later` seconds from now."""

    def poll(later=0):
        config = site.load()
        store, camera = Store(config.data_dir, config.site, config.storage), config.cameras[0]
        pipeline = Pipeline(config, memory=CheckerMemory(config.data_dir, keep=True))
        recorder = Recorder(pipeline, store, lambda db, camera: None, lambda camera: None)

        def now():
            wall = time.time() + later
            return replace(store.clock.now(), wall=wall, sure=True, steady=wall)

        folder = DropFolder("test", camera, store, now)
        folder.poll(lambda shot, upload: recorder.record(camera, shot, upload))
        store.close()
        return [(reading["file"], reading["status"]) for reading in site.readings()]

    return poll


def test_uploads_at_any_depth_are_read_oldest_first(site, poll):
    site.upload("a/20260101_120000.JPG", river_jpeg(1))
    site.upload("z/deep/20260101_110000.jpg", river_jpeg(2))
    site.upload("notes.txt", b"hello")
    site.upload(".hidden.jpg", river_jpeg(3))
    assert poll() == [("z/deep/20260101_110000.jpg", "ok"), ("a/20260101_120000.JPG", "ok")]


def test_a_fresh_upload_is_measured_as_soon_as_it_is_whole(site, poll):
    for length in (0, 9000):
        site.upload("a.jpg", river_jpeg()[:length], age=0)
        assert poll() == []
    site.upload("a.jpg", river_jpeg(), age=0)
    assert poll() == poll() == [("a.jpg", "ok")]


def test_one_name_that_is_overwritten_before_every_poll_is_measured_each_time(site, poll):
    for n in range(1, 4):
        site.upload("snap.jpg", river_jpeg(n), age=0)
        assert poll() == [("snap.jpg", "ok")] * n


@pytest.mark.parametrize("pattern", ["20260101_12000{}.jpg", "IMG_000{}.jpg"])
def test_links_copies_and_thumbnails_are_no_readings_but_a_frozen_camera_is(site, poll, pattern):
    for n, seed in enumerate([1, 2, 2]):
        newest = site.upload(f"day/{pattern.format(n)}", river_jpeg(seed), age=90 - 10 * n)
        for copy in ("latest.jpg", "day/current.jpg"):
            site.upload(copy, river_jpeg(seed), age=89 - 10 * n)
        site.upload(f"day/@eaDir/{newest.name}/SYNOPHOTO_THUMB_M.jpg", river_jpeg(50 + n))
        (site.uploads / "lastsnap.jpg").unlink(missing_ok=True)
        (site.uploads / "lastsnap.jpg").symlink_to(newest)
        found = poll()
    assert found == [(f"day/{pattern.format(n)}", status) for n, status in enumerate(["ok", "ok", "frozen"])]


def test_a_copy_that_comes_before_its_original_gives_one_reading(site, poll):
    site.upload("latest.jpg", river_jpeg())
    poll()
    site.upload("20260101_120000.jpg", river_jpeg())
    assert poll() == [("latest.jpg", "ok")]


def test_a_linked_folder_is_followed_once_and_nothing_in_it_is_deleted(site, poll, tmp_path):
    site.configure({"keep_uploads": "1s"})
    (tmp_path / "card").mkdir()
    (tmp_path / "card/a.jpg").write_bytes(river_jpeg())
    targets = {"card": tmp_path / "card", "same": tmp_path / "card", "here": ".", "up": "..", "loop.jpg": "loop.jpg"}
    for name, target in {**targets, "broken.jpg": "nowhere"}.items():
        (site.uploads / name).symlink_to(target)
    assert poll() == poll(later=99) == [("card/a.jpg", "ok")]
    assert (tmp_path / "card/a.jpg").exists()


def test_a_stalled_upload_that_resumes_is_stored_once(site, poll):
    site.upload("a.jpg", river_jpeg()[:9000], age=500)
    assert poll() == poll() == []
    site.upload("a.jpg", river_jpeg())
    assert poll() == [("a.jpg", "ok")]


def test_a_stalled_upload_is_corrupt_after_ten_minutes(site, poll):
    site.upload("a.jpg", river_jpeg()[:9000], age=500)
    assert poll() == poll(later=90) == []
    assert poll(later=110) == poll(later=999) == [("a.jpg", "corrupt")]


def test_the_same_upload_again_is_no_new_reading_but_new_content_is(site, poll):
    site.upload("latest.jpg", river_jpeg(1), age=90)
    poll()
    site.upload("latest.jpg", river_jpeg(1), age=60)
    assert len(poll()) == 1
    site.upload("latest.jpg", river_jpeg(2), age=30)
    assert len(poll()) == 2


def test_an_idle_poll_opens_no_upload(site, poll):
    site.upload("a.jpg", river_jpeg())
    site.upload("stalled.jpg", river_jpeg()[:9000])
    opened, prefix = [], str(site.uploads)
    sys.addaudithook(lambda event, args: event == "open" and str(args[0]).startswith(prefix) and opened.append(args[0]))
    poll()
    assert len(opened) == 2
    poll()
    assert len(opened) == 2


def test_uploads_are_deleted_only_under_keep_uploads_and_only_once_stored(site, poll):
    old, stalled = site.upload("old.jpg", river_jpeg(), age=10**7), site.upload("new.jpg", b"", age=0)
    poll()
    poll(later=500)
    assert old.exists()
    site.configure({"keep_uploads": "5m"})
    poll(later=200)
    assert old.exists()
    poll(later=400)
    assert (old.exists(), stalled.exists()) == (False, True)


def test_a_name_that_is_not_text_is_still_a_reading(site, poll):
    site.upload(os.fsdecode(b"caf\xe9.jpg"), river_jpeg())
    assert poll() == poll() == [("caf\\xe9.jpg", "ok")]


def test_a_missing_folder_is_unreachable(site, poll):
    site.uploads.rmdir()
    assert poll() == [(None, "unreachable")]
