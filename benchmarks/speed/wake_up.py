"""One `run --once` with one new frame, beside a script that loads Ultralytics and predicts that frame."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from statistics import median
from typing import NamedTuple

import tomlkit

from benchmarks.speed.memory import peak_mb
from benchmarks.tables import markdown
from edge.errors import UserError
from edge.measure.geometry import Geometry
from edge.simulate.site import start_broker
from edge.simulate.webhook import LOOPBACK
from edge.store.database import read_only
from edge.store.history import each_reading
from edge.store.outbox import backlog

_SCRIPT = "import sys; from ultralytics import YOLO; YOLO(sys.argv[1]).predict(sys.argv[2], verbose=False)"
_PEER = "A script with Ultralytics"
_TIMED = 3
FRAMES = _TIMED + 2
"""The first makes the database, and the last is for memory, since watching that takes time."""


class WakeUp(NamedTuple):
    """The time and memory of one command, from launch to exit."""

    name: str
    seconds: float
    peak_mb: float


class _Files(SimpleHTTPRequestHandler):
    """A camera that serves a folder, and logs nothing."""

    def log_message(self, format: str, *args: object) -> None:
        pass


def race_wake_ups(checkpoint: Path, models: Sequence[Path], site: Geometry, pictures: Sequence[bytes]) -> list[WakeUp]:
    """Each of ours stores its reading and delivers it to a broker. The peer comes first."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        port = start_broker()
        (uploads := folder / "uploads").mkdir()
        camera = HTTPServer((LOOPBACK, 0), partial(_Files, directory=scratch))
        threading.Thread(target=camera.serve_forever, daemon=True).start()
        sources = {"an upload": "uploads", "an HTTP camera": f"http://{LOOPBACK}:{camera.server_port}/now.jpg"}
        commands = {_PEER: ["-c", _SCRIPT, str(checkpoint), str(folder / "now.jpg")]}
        for model, (kind, source) in ((model, source) for model in models for source in sources.items()):
            config = {
                "site": "bench",
                "data_dir": f"data{len(commands)}",
                "model": {"path": str(model.absolute())},
                "mqtt": {"url": f"mqtt://{LOOPBACK}:{port}", "protocol": "3.1.1"},
                "camera": [{**site.as_keys(), "name": "camera", "timezone": "UTC", "source": source}],
            }
            (path := folder / f"{len(commands)}.toml").write_text(tomlkit.dumps(config))
            commands[f"{model.name}, {kind}"] = ["-m", "edge", "run", "--once", "-c", str(path)]
        figures: dict[str, list[float]] = {name: [] for name in commands}
        for number, picture in enumerate(pictures[:FRAMES]):
            for path in (folder / "now.jpg", uploads / f"{number}.jpg"):
                path.write_bytes(picture)
                os.utime(path, (time.time() - 60,) * 2)
            for name, command in commands.items():
                figures[name].append(_run(name, command, _tree_peak_mb if number == FRAMES - 1 else _seconds))
        camera.shutdown()
        for data_dir in folder.glob("data*"):
            with read_only(data_dir) as db:
                if [reading.status for reading in each_reading(db)] != ["ok"] * FRAMES or backlog(db):
                    raise UserError("a wake-up did not measure and deliver its frame, so its time means nothing")
    return [WakeUp(name, median(own[1:-1]), own[-1]) for name, own in figures.items()]


def report(wake_ups: Sequence[WakeUp]) -> str:
    peer = wake_ups[0]
    rows = [
        [name, f"{seconds:.2f}", f"{peak:.0f}", f"{seconds / peer.seconds:.0%}", f"{peak / peer.peak_mb:.0%}"]
        for name, seconds, peak in wake_ups
    ]
    return markdown(["One wake-up", "Seconds", "Peak MB", "Of the script's time", "Of its memory"], rows)


def _run(name: str, command: Sequence[str], watch: Callable[[subprocess.Popen[bytes]], float]) -> float:
    installed = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # An installed package is compiled, as the peer is.
    process = subprocess.Popen(
        [sys.executable, *command], env=installed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    figure = watch(process)
    _, log = process.communicate()
    if process.returncode:
        raise UserError(f"{name} failed: {log.decode(errors='replace')[-300:]}")
    return figure


def _seconds(process: subprocess.Popen[bytes]) -> float:
    started = time.perf_counter()
    process.wait()
    return time.perf_counter() - started


def _tree_peak_mb(process: subprocess.Popen[bytes]) -> float:
    """The most that the live processes of the tree had each reached so far, summed. It errs on the high side."""
    peak = 0.0
    while process.poll() is None:
        with suppress(OSError):
            # Until a child starts its own program, it shows its parent's command and memory.
            by_command = {Path(f"/proc/{pid}/cmdline").read_bytes(): pid for pid in _tree(process.pid)}
            peak = max(peak, sum(peak_mb(pid) or 0 for pid in by_command.values()))
        time.sleep(0.002)
    return peak


def _tree(pid: int) -> Iterator[int]:
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in children.read_text().split():
            yield from _tree(int(child))
    yield pid
