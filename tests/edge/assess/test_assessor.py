"""The assessor over random histories, through the real clock, dating and store. The truth is kept outside them."""

import random
from dataclasses import replace
from datetime import UTC, datetime
from itertools import count, pairwise

import pytest

from edge.assess.assessor import assess
from edge.assess.reports import Report, reassess
from edge.assess.state import state_of
from edge.capture.arrival import with_timing
from edge.capture.shot import Shot
from edge.capture.timestamps import date_file
from edge.config.schema import CameraConfig
from edge.config.section import validate
from edge.config.units import DAY, HOUR
from edge.daemon.reviewer import review
from edge.reading import Reading, format_time
from edge.store import journal, outbox
from edge.store.cameras import load_history
from edge.store.database import empty_database
from edge.system.clock import Clock, Timing
from tests.support.clocks import Clocks
from tests.support.troubles import YEAR


class Life:
    """One camera on one box, and what befalls them."""

    def __init__(self, db, clocks, seed):
        self.db, self.clocks, self.rng = db, clocks, random.Random(seed)
        clocks.service = clocks.synchronised = True
        self.clock = Clock()
        self.spacing = self.rng.choice([300, 900, 900, 3 * HOUR])
        self.is_live = self.rng.random() < 0.4
        self.camera_error, self.site, self.truths, self.ids = 0, "a", [], count()
        self.change_full_at()

    def change_full_at(self):
        source = (
            {"source": "http://camera.invalid", "every": f"{self.spacing:.0f}s"}
            if self.is_live
            else {"source": "uploads"}
        )
        full_at = self.rng.choice([0.3, 0.6, 0.6])
        self.camera = validate(
            CameraConfig, {"name": "c", "timezone": "UTC", "every": "1m", "full_at": full_at} | source
        )

    def change_site(self):
        self.site = self.rng.choice("ab")

    def wait(self):
        self.clocks.wait(self.rng.choice([600, 1800, 3900, 5 * HOUR, 2 * DAY]))

    def restart(self):
        self.clocks.reboot(self.rng.choice([0, 900, 7 * HOUR]))
        self.clock = Clock(self.clock.last_sure)
        self.step_clock()

    def step_clock(self):
        self.clocks.error = self.rng.choice([0, 0, 0, -57 * YEAR, -11 * DAY, 2 * YEAR])
        self.clocks.synchronised = not self.clocks.error

    def step_cameras_clock(self):
        self.camera_error = self.rng.choice([0, 0, -DAY, -7 * YEAR, 7 * HOUR])

    def picture(self):
        self.clocks.wait(self.spacing)
        now = self.clock.now()
        self._store(Shot.live(now) if self.is_live else self._upload(0, self.rng.random() < 0.8), 0)

    def late_upload(self):
        if not self.is_live and self.camera_error <= 0:  # By a clock that is ahead, nobody could tell that it is late.
            delay = self.rng.choice([1500, 2 * HOUR, DAY, 300 * DAY])
            self._store(self._upload(delay, named=True), delay)

    def _upload(self, delay, named):
        dated = datetime.fromtimestamp(self.clocks.true - delay + self.camera_error, UTC)
        name, now = f"{dated:%Y%m%d_%H%M%S}.jpg" if named else "latest.jpg", self.clock.now()
        return with_timing(date_file(self.site, self.camera, name, b"", now.wall, now), now.wall, now, None)

    def _store(self, shot, delay):
        coverage = self.rng.choice([0.1] * 8 + [0.4, 0.8, None])
        reading = Reading(
            id=str(next(self.ids)),
            site=self.site,
            camera="c",
            captured_at=format_time(shot.captured_at),
            time_sure=shot.time_sure,
            status="dark" if coverage is None else "ok",
            coverage=coverage,
            file=shot.file,
        )
        stored, row = journal.append(self.db, reading, self.site, journal.Extras(shot.timing), self.clock.now())
        outbox.enqueue(self.db, stored, row, shot.moment)
        self.truths.append((stored, self.clocks.true - delay))

    def longest_recent(self):
        """An hour, or one more than the camera's spacing. A spacing must have been seen twice to be usual."""
        times = [row[0] for row in load_history(self.db, self.site, "c").rows]
        gaps = sorted(b - a for a, b in pairwise(sorted({round(at / 300) * 300 for at in times})[-8:]))
        spacing = self.camera.every if self.is_live or len(gaps) < 2 else gaps[-2] + 300
        return max(HOUR, min(spacing, DAY) + min(spacing, HOUR))

    def has_proof(self, later=0):
        oldest = self.clocks.true + later - self.longest_recent() - 1
        return any(
            reading.site == self.site and reading.status == "ok" and reading.coverage < self.camera.full_at
            for reading, taken in self.truths
            if taken >= oldest
        )


def test_no_history_is_clear_without_a_recent_trusted_reading(monkeypatch):
    clear = steps = 0
    for seed in range(40):
        with empty_database() as db:
            life = Life(db, Clocks(monkeypatch), seed)
            troubles = [life.wait, life.restart, life.step_clock, life.step_cameras_clock, life.late_upload]
            choices = [*[life.picture] * 12, *troubles, life.wait, life.late_upload, life.change_full_at]
            for step in range(60):
                life.rng.choice([*choices, life.change_site] if step % 10 == 0 else choices)()
                now = life.clock.now()
                if now.sure:
                    outbox.redate(db, now)
                assessment = review(db, life.site, life.camera, now, polled=True)
                history, where = load_history(db, life.site, "c"), f"seed {seed}, step {step}"
                again = assess(history, life.camera, now)
                assert (again.verdict, again.changes) == (assessment.verdict, ()), f"{where}: judging again differs"
                assert again.reason != "the alarms could not be judged", where
                steps += 1
                if assessment.verdict == "clear":
                    clear += 1
                    assert life.has_proof(), where
                    assert life.has_proof(later=assessment.holds_for), f"{where}: it is said to hold for too long"
                report = Report(state_of(history, life.site, life.camera, now), heard_at=life.clocks.true)
                for later in (0, 1800, 4000, 5 * HOUR, 2 * DAY):
                    shown = reassess(report, life.clocks.true + later).verdict
                    assert shown != "clear" or life.has_proof(later), f"{where}: at a collector, {later} s on"
    assert clear > steps / 4, "never being clear would pass too"


@pytest.mark.parametrize(("same_time", "time_sure"), [(False, True), (True, True), (False, False)])
def test_full_is_raised_even_by_readings_of_one_time_or_of_none(clocks, same_time, time_sure):
    camera = validate(CameraConfig, {"name": "c", "source": "http://camera.invalid", "full_at": 0.6})
    changes = []
    with empty_database() as db:
        for n, coverage in enumerate([0.1, 0.7, 0.7, 0.7]):
            clocks.wait(0 if same_time else 1)
            now = replace(Clock().now(), sure=time_sure)
            times = {"captured_at": format_time(now.wall), "time_sure": time_sure}
            reading = Reading(id=f"r{n}", site="a", camera="c", status="ok", coverage=coverage, **times)
            journal.append(db, reading, "box", journal.Extras(Timing.live(now)), now)
            changes += review(db, "a", camera, now).changes
    assert [(change.kind, change.reading_id) for change in changes] == [("full", "r2")]
