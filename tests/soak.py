"""A year of frames through the real daemon, under kills, outages, clock jumps and a full disk.

The ledger is kept here, outside the daemon. `make soak` runs the year, and the tests run a short form.
"""

import argparse
import json
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from itertools import pairwise
from pathlib import Path

import cv2
import onnx
import psutil

from edge.capture.decode import encode_jpeg
from edge.simulate.river import draw_river
from export.kinds.colour import build_colour_model
from tests.support.servers import Mosquitto
from tests.support.site import Site
from tests.support.troubles import UNSYNCHRONISED, YEAR, FakeClock, Line, fill_disk

START = 1_735_689_600
DISTINCT_PICTURES = 300
"""More than the check for frozen frames remembers."""
AHEAD = 400
"""How many uploads may wait for the daemon."""
OPEN, DENYING = "topic readwrite #", "topic readwrite interceptor/test/status"
BROKEN_OUTBOX = (
    "import edge.publish.delivery as d; send = d.Delivery._send; "
    "d.Delivery._send = lambda s, queue, m: "
    "(send(s, queue, m), m.row and s._acknowledged.append((queue.outbox_key.leaf, m.row))); "
)
"""Counts a reading as sent once it is handed to the network."""


class Soak:
    def __init__(self, folder, seed, broken):
        self.rng, self.site = random.Random(seed), Site(folder / "site")
        self.broker = Mosquitto(folder).start(acl=OPEN)
        self.subscriber, self.line = self.broker.subscribe(), Line(self.broker.port)
        self.clock = FakeClock(folder)
        self.command = [sys.executable, "-c", BROKEN_OUTBOX * broken + UNSYNCHRONISED]
        model = build_colour_model()
        next(entry for entry in model.metadata_props if entry.key == "imgsz").value = "[256, 256]"
        onnx.save(model, folder / "small.onnx")
        self.site.configure({"keep_uploads": "1s"}, model=folder / "small.onnx", mqtt={"url": self.line.url})
        pictures = (draw_river(0.1 + 37 * n % 80 / 100, n) for n in range(DISTINCT_PICTURES))
        self.pictures = [encode_jpeg(cv2.resize(p, (256, 144), interpolation=cv2.INTER_AREA)) for p in pictures]
        self.ledger, self.done, self.samples = [], Counter(), []
        self.start()

    def start(self):
        self.daemon = self.site.start(command=self.command, **self.clock.environment)
        self.site.daemons[:-1] = []

    def stored(self):
        """A hint for pacing alone. The verdict comes from the database and the subscriber."""
        try:
            return int((self.site.data / "high-water").read_text())
        except OSError, ValueError:
            return 0

    def feed(self, total):
        while len(self.ledger) < min(total, self.stored() + AHEAD):
            self.ledger.append(f"{START + 900 * len(self.ledger)}.jpg")
            self.site.upload(self.ledger[-1], self.pictures[len(self.ledger) % DISTINCT_PICTURES])

    def kill(self):
        for _ in range(2 if self.rng.random() < 0.1 else 1):  # Now and then again, while it starts.
            time.sleep(self.rng.uniform(0, 0.05))
            self.daemon.kill()
            self.daemon.wait()
            self.done["kills"] += 1
            self.start()
            time.sleep(self.rng.uniform(0, 0.6))

    def outage(self):
        kind = ("silent", "down", "denying")[self.done["outages"] % 3]
        self.done["outages"] += 1
        self.set_acl(DENYING if kind == "denying" else OPEN)
        self.line.set("up" if kind == "denying" else kind)

    def mend(self):
        self.line.set("down")
        self.set_acl(OPEN)
        self.line.set("up")

    def set_acl(self, rules):
        (self.broker.folder / "acl").write_text(rules + "\n")
        self.broker.process.send_signal(signal.SIGHUP)
        time.sleep(0.05)

    def jump(self):
        self.clock.set((-YEAR, 0, 86400 - time.time(), 0)[self.done["clock jumps"] % 4])
        self.done["clock jumps"] += 1

    def full_disk(self):
        self.done["full disks"] += 1
        fill_disk(self.daemon)
        time.sleep(2)
        fill_disk(self.daemon, False)

    def run(self, frames, kills, outages):
        """Troubles fall in the first three quarters. One process runs the rest, to show its memory."""
        rough, plan = frames * 3 // 4, []
        for trouble, count in (
            (self.kill, kills),
            (self.jump, 4 * (1 + frames // 9000)),
            (self.full_disk, 1 + frames // 9000),
        ):
            plan += [(self.rng.randrange(1, rough), trouble) for _ in range(count)]
        for slot in range(outages):
            start, end = (rough * (slot + self.rng.uniform(*span)) / outages for span in ((0, 0.3), (0.5, 0.9)))
            plan += [(start, self.outage), (end, self.mend)]
        plan.sort(key=lambda step: -step[0])
        reached, progressed = 0, time.monotonic()
        while (plan or self.stored() < frames) and time.monotonic() - progressed < 60:
            if self.stored() > reached:
                reached, progressed = self.stored(), time.monotonic()
            self.feed(min(frames, plan[-1][0] + 60) if plan else frames)
            if plan and reached >= plan[-1][0]:
                plan.pop()[1]()
                progressed = time.monotonic()
            elif not plan and reached > rough + (frames - rough) / 4:
                process = psutil.Process(self.daemon.pid)
                self.samples.append((process.memory_info().rss / 1e6, process.num_fds()))
            time.sleep(0.02)
        deadline = time.monotonic() + 90
        while self.site.backlog() and time.monotonic() < deadline:
            time.sleep(0.2)
        time.sleep(1)

    def verdict(self, frames):
        readings, received = self.site.readings(), self.subscriber.records("reading")
        counts, arrived = Counter(reading["file"] for reading in readings), {r["id"]: r for r in received}
        third = max(1, len(self.samples) // 3)
        (early_mb, early_files), (late_mb, late_files) = (
            [sorted(column)[len(column) // 2] for column in zip(*part, strict=True)]
            for part in (self.samples[:third] or [(0, 0)], self.samples[-third:] or [(0, 0)])
        )
        faults = {
            "never stored": frames - sum(name in counts for name in self.ledger),
            "stored twice": len(readings) - len(counts),
            "gaps in seq": sum(reading["seq"] != n for n, reading in enumerate(readings, 1)),
            "not ok": sum(reading["status"] != "ok" for reading in readings),
            "never delivered as stored": sum(arrived.get(reading["id"]) != reading for reading in readings),
            "out of order": sum(a["seq"] > b["seq"] for a, b in pairwise(arrived.values())),
            "memory grew": int(late_mb > early_mb + 5),
            "open files grew": int(late_files > early_files + 3),
        }
        figures = {"frames": frames, **self.done, "delivered again": len(received) - len(arrived)}
        figures |= {"memory MB": [round(early_mb, 1), round(late_mb, 1)], "open files": [early_files, late_files]}
        return figures, faults

    def close(self):
        self.site.close()
        self.line.close()
        self.broker.stop()


def soak(folder, frames, kills, outages, seed=0, broken=False):
    run = Soak(folder, seed, broken)
    try:
        run.run(frames, kills, outages)
        return run.verdict(frames)
    finally:
        run.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, default in (("frames", 35_040), ("kills", 200), ("outages", 50), ("seed", 0)):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--broken", action="store_true", help="break the outbox, to see the soak fail")
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        figures, faults = soak(Path(folder), **vars(parser.parse_args()))
    print(json.dumps({**figures, "seconds": round(time.monotonic() - started), **faults}, indent=1))
    sys.exit("FAILED" if any(faults.values()) else 0)


if __name__ == "__main__":
    main()
