import os
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from edge.config.schema import StorageConfig
from edge.errors import UserError
from edge.reading import Reading, format_time
from edge.store import history, outbox, pictures, schema
from edge.store.database import connect, migrate
from edge.store.journal import Extras
from edge.store.store import Store, StoreError
from tests.support.servers import wait_for


def reading(n):
    when = format_time(1_750_000_000 + n)
    return Reading(
        id=f"r{n}", site="test", camera="north", captured_at=when, time_sure=True, status="dark", detail="x" * 200
    )


def opened(folder, **rules):
    return closing(Store(folder, "test", StorageConfig.model_validate(rules)))


def contents(store):
    with store.transaction() as db:
        return list(history.each_reading(db)), outbox.backlog(db)


def test_migrations_build_the_schema_that_the_code_uses(tmp_path):
    with opened(tmp_path) as store, store.transaction() as db:
        assert compare_metadata(MigrationContext.configure(db), schema.metadata) == []
        assert db.exec_driver_sql("PRAGMA synchronous").scalar() == 2


def test_a_database_of_the_first_schema_opens_whole(site):
    site.data.mkdir()
    engine = connect(site.data / "readings.db")
    with engine.begin() as db:
        migrate(db, "0001")
        stated = {key: value for key, value in vars(reading(1)).items() if value is not None}
        db.execute(schema.readings.insert(), stated | {"seq": 1, "box": "old"})
        db.exec_driver_sql("INSERT INTO cameras (name, seq, latest) VALUES ('north', 1, 1)")
        db.execute(schema.outbox.insert(), {"camera": "north", "reading": 1})
    engine.dispose()
    [old] = site.readings()
    site.upload_river(1)
    site.once()
    assert (old in site.readings(), len(site.readings()), site.backlog()) == (True, 2, 2)


def test_a_kill_in_a_migration_leaves_nothing_half_made(site):
    die = "import os, alembic.op as o; o.create_index = lambda *_, **k: os.kill(os.getpid(), 9); import edge.__main__"
    site.upload_river(1)
    assert site.start("--once", command=[sys.executable, "-c", die]).wait() == -9
    site.once()
    assert [r["status"] for r in site.readings()] == ["ok"]


def test_a_reading_and_its_outbox_row_commit_together(tmp_path, monkeypatch):
    with opened(tmp_path) as store:
        with monkeypatch.context() as patch, pytest.raises(StoreError):
            patch.setattr(outbox, "enqueue", lambda db, *_: db.exec_driver_sql("INSERT INTO nowhere VALUES (1)"))
            store.add(reading(1))
        assert contents(store) == ([], 0)
        assert (store.add(reading(1)).seq, store.add(reading(1)), contents(store)[1]) == (1, None, 1)


def test_a_newer_schema_is_refused_untouched(tmp_path):
    with opened(tmp_path) as store, store.transaction() as db:
        db.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    before = (tmp_path / "readings.db").read_bytes()
    with pytest.raises(UserError, match="newer release"):
        Store(tmp_path, "test", StorageConfig())
    assert (tmp_path / "readings.db").read_bytes() == before


def test_box_stays_across_restarts_but_not_for_a_clone_or_a_restored_copy(tmp_path):
    def add(folder, n):
        with opened(tmp_path / folder) as store:
            stored = store.add(reading(n))
            return stored.box, stored.seq

    box, _ = add("a", 1)
    shutil.copytree(tmp_path / "a", tmp_path / "clone")
    assert add("a", 2) == (box, 2)
    shutil.copyfile(tmp_path / "clone/readings.db", tmp_path / "a/readings.db")
    (restored, first), (clone, second) = add("a", 3), add("clone", 4)
    assert (len({box, restored, clone}), first, second) == (3, 1, 1)


@pytest.mark.parametrize(("damage", "least_kept"), [("a page", 270), ("cut short", 150), ("header", 0)])
def test_a_damaged_database_is_set_aside_whole_and_what_can_be_read_is_kept(tmp_path, damage, least_kept):
    with opened(tmp_path) as store:
        old = [store.add(reading(n)) for n in range(300)]
    data = bytearray((tmp_path / "readings.db").read_bytes())
    if damage == "cut short":
        del data[len(data) * 4 // 5 :]
    else:
        page = data.index(old[150].captured_at.encode() + b"dark") // 4096 * 4096 if damage == "a page" else 0
        data[page : page + 4096] = bytes([0x55]) * 4096
    (tmp_path / "readings.db").write_bytes(data)
    with opened(tmp_path) as store:
        if not store.warnings:  # Damage deep in the file shows when it is first read.
            with pytest.raises(StoreError):
                contents(store)
        new = store.add(reading(999))
        kept, unsent = contents(store)
        assert "set aside" in store.warnings[0]
    assert next(tmp_path.glob("damaged-*/readings.db")).read_bytes() == data
    assert (set(kept) <= {*old, new}, len(kept) > least_kept, unsent) == (True, True, len(kept))
    assert (new.box != old[0].box, new.seq) == (True, 1)


def test_pictures_expire_but_readings_stay_and_an_unsure_clock_prunes_nothing(tmp_path, monkeypatch):
    with opened(tmp_path) as store:
        now = replace(store.clock.now(), sure=True, steady=time.time())
        monkeypatch.setattr(store.clock, "now", lambda: now)
        store.add(reading(1), Extras(jpeg=b"jpeg"))
        for days, sure, kept in ((29, True, 1), (400, False, 1), (31, True, 0)):
            later = replace(now, sure=sure, steady=now.steady + 86400 * days if sure else None)
            monkeypatch.setattr(store.clock, "now", lambda later=later: later)
            store.prune()
            assert len(list(tmp_path.glob("pictures/*/*/*"))) == kept
        assert contents(store)[1] == 1


def test_under_the_floor_the_oldest_pictures_go_first(tmp_path, monkeypatch):
    def free(_):
        return 503 * 10**6 - 10**6 * len(list(tmp_path.glob("pictures/*/*/*")))

    monkeypatch.setattr(pictures, "free_bytes", free)
    with opened(tmp_path) as store:
        for n in range(8):
            store.add(reading(n), Extras(jpeg=b"jpeg"))
        store.prune()
        assert sorted(path.stem[-2:] for path in tmp_path.glob("pictures/*/*/*")) == ["r5", "r6", "r7"]
        assert contents(store)[1] == 8


def test_backup_is_whole_while_the_daemon_runs(site):
    site.upload_river(*range(12))
    site.start()
    wait_for(lambda: len(site.readings()) > 2)
    site.run("backup", "-o", site.folder / "copy.db")
    assert "already exists" in site.run("backup", site.folder / "copy.db", ok=False).stderr
    with closing(sqlite3.connect(site.folder / "copy.db")) as copy:
        assert copy.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        [(stored, queued)] = copy.execute("SELECT (SELECT count(*) FROM readings), count(*) FROM outbox")
    assert stored == queued > 2


@pytest.mark.skipif(os.geteuid() != 0, reason="mounting a small disk needs root")
def test_a_daemon_that_starts_on_a_really_full_disk_says_so_and_recovers(site, broker):
    site.data.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", site.data]).returncode:
        pytest.skip("cannot mount a small disk here")
    try:
        site.configure(mqtt={"url": broker.start().url}).upload_river(1)
        site.once()
        subscriber = broker.subscribe()
        subprocess.run(["dd", "if=/dev/zero", f"of={site.data}/filler", "bs=4k"], capture_output=True)
        site.upload_river(*range(2, 20))
        site.start()
        wait_for(lambda: subscriber.warned("nothing can be stored"))
        (site.data / "filler").unlink()
        wait_for(lambda: len(site.readings()) == 19 and site.backlog() == 0)
        assert {(r["status"], r["box"]) for r in site.readings()} == {("ok", site.readings()[0]["box"])}
    finally:
        site.close()
        subprocess.run(["umount", "-l", site.data], check=True)
