"""The peak memory of one wake-up with 32 RTSP cameras at 1080p, daemon and capture processes together.

Usage: python -m tests.camera_memory [MODEL]
"""

import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import cv2
import psutil

from edge.simulate.river import draw_river
from tests.support.live import login, rtsp_server
from tests.support.site import COLOUR_MODEL, Site, png

CAMERAS = 32


def megabytes(process):
    """Proportional set size, which counts a shared library once."""
    total = 0
    with suppress(psutil.Error):
        for member in [process, *process.children()]:
            with suppress(psutil.Error):
                total += member.memory_full_info().pss
    return total / 1e6


def main(model=COLOUR_MODEL):
    with tempfile.TemporaryDirectory() as folder, rtsp_server(Path(folder)) as server:
        server.picture.write_bytes(png(cv2.resize(draw_river(0.5, 0), (1920, 1080))))
        site = Site(Path(folder, "site"))
        camera = {"source": f"rtsp://{server.address}/shared", **login(site)}
        site.configure(*({"name": f"c{n}", **camera} for n in range(CAMERAS)), model=Path(model).absolute())
        started = time.monotonic()
        daemon = site.start("--once")
        peak = 0
        while daemon.poll() is None:
            peak = max(peak, megabytes(psutil.Process(daemon.pid)))
            time.sleep(0.05)
        statuses = dict(Counter(reading["status"] for reading in site.readings()))
        print(f"{CAMERAS} cameras: {peak:.0f} MB at the peak, {time.monotonic() - started:.0f} s, {statuses}")


if __name__ == "__main__":
    main(*sys.argv[1:])
