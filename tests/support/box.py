"""A whole box in this process, on clocks that the test moves: the real daemon, pipeline, store and assessor."""

import itertools
import os
import sqlite3
import threading
from contextlib import closing
from datetime import UTC, datetime

from edge.config.reloading import WatchedConfig
from edge.daemon.daemon import Daemon
from edge.web.box import BoxSource
from tests.support.site import river_jpeg

EMPTY, FULL = 0.1, 0.9
"""Fills of the drawn river, well to each side of the `full_at` that `Box` sets."""


class Box:
    def __init__(self, site, clocks):
        self.site, self.clocks = site, clocks
        self.send_for = 0
        self._seeds = itertools.count()
        self.configure()

    def configure(self, name="test", **camera):
        self.site.configure({"full_at": 0.5, "every": "1m", **camera})
        self.site.config.write_text(self.site.config.read_text().replace('"test"', f'"{name}"', 1))

    def upload(self, fill, dated_ago=0, *, name=None, arrived_ago=20):
        """The camera's clock is right, and the file gets its time from the box's."""
        dated = datetime.fromtimestamp(self.clocks.true - arrived_ago - dated_ago, UTC)
        path = self.site.upload(name or f"{dated:%Y-%m-%d_%H-%M-%S}.jpg", river_jpeg(next(self._seeds), fill))
        os.utime(path, (self.clocks.wall - arrived_ago,) * 2)
        return path

    def daemon(self, stop=None):
        return Daemon(WatchedConfig(self.site.config), stop or threading.Event())

    def wake(self):
        """As `run --once`. Returns the state."""
        ended = threading.Event()
        assert self.daemon(ended).run_once(0, self.send_for)
        ended.set()
        return self.state()

    def watch(self, fills, every=900, **options):
        for fill in fills:
            self.clocks.wait(every)
            self.upload(fill, **options)
            state = self.wake()
        return state

    def state(self):
        [card] = BoxSource(WatchedConfig(self.site.config)).cards()
        return card.state

    def events(self):
        with closing(sqlite3.connect(self.site.data / "readings.db")) as db:
            return ["-+"[raised] + kind for kind, raised in db.execute("SELECT kind, raised FROM events ORDER BY n")]
