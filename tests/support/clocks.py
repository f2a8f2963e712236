"""A box's clocks and boots, under a test's control."""

import itertools
import time
from types import SimpleNamespace

from edge.system import clock


class Clocks:
    """`true` is the real time, and the box's clock reads `error` seconds more. Only `edge.system.clock` is fooled."""

    def __init__(self, monkeypatch):
        self.true = float(int(time.time()))
        self.error = 0.0
        self.synchronised = self.service = False
        self._boots = itertools.count()
        self.reboot()
        self.uptime = 100_000.0
        monkeypatch.setattr(clock, "time", SimpleNamespace(time=lambda: self.wall))
        monkeypatch.setattr(clock, "uptime", lambda: self.uptime)
        monkeypatch.setattr(clock, "_boot_id", lambda: self.boot)
        monkeypatch.setattr(clock, "kernel_synchronised", lambda: self.synchronised)
        monkeypatch.setattr(clock, "has_time_service", lambda: self.service)

    @property
    def wall(self):
        return self.true + self.error

    def wait(self, seconds):
        self.true += seconds
        self.uptime += seconds

    def reboot(self, off_for=0):
        self.true += off_for
        self.boot = f"boot {next(self._boots)}"
        self.uptime = 30.0
