"""A site in a folder, driven through the real command."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np

from edge.capture.decode import encode_jpeg
from edge.config.schema import load_config
from edge.errors import UserError
from edge.simulate import river
from edge.store.database import read_only
from edge.store.history import each_reading
from edge.store.outbox import backlog
from tests.support.servers import wait_for

ROOT = Path(__file__).parents[2]
COLOUR_MODEL = ROOT / "edge/simulate/colour.onnx"
COMMAND = [sys.executable, "-m", "edge"]
RIVER = {"roi": river.ROI, "barrier": river.BARRIER, "upstream": river.UPSTREAM}
GROUND = [{"image": image, "metres": metres} for image, metres in zip(river.ROI, river.CORNERS_M, strict=True)]


def interceptor(*arguments, ok=True, **options):
    result = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, **options)
    assert "Traceback" not in result.stderr, result.stderr
    assert ok is None or (result.returncode == 0) == ok, result.stdout + result.stderr
    return result


def river_jpeg(seed=0, fill=0.5):
    return encode_jpeg(river.draw_river(fill, seed), 92)


def png(image):
    return cv2.imencode(".png", image[..., ::-1] if image.ndim == 3 else image)[1].tobytes()


def painted(*patches):
    """Open water at the colour model's own scale, with (colour, left, top, right, bottom) patches."""
    image = np.full((540, 960, 3), river.WATER, np.uint8)
    for colour, left, top, right, bottom in patches:
        image[top:bottom, left:right] = colour
    return image


def toml(table):
    return "".join(f"{key} = {_toml_value(value)}\n" for key, value in table.items() if value is not None)


def _toml_value(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_toml_value(own)}" for key, own in value.items()) + " }"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml_value, value))}]"
    return json.dumps(value, default=str)


def dashboard_in(log):
    """The address that a process has written to its log."""
    return wait_for(lambda: re.findall(r"dashboard is at (\S+)/", log.read_text()))[-1]


class Site:
    def __init__(self, folder):
        self.folder, self.uploads, self.data = folder, folder / "uploads", folder / "data"
        self.config, self.log = folder / "interceptor.toml", folder / "daemon.log"
        self.uploads.mkdir(parents=True)
        self.daemons = []
        self._start = int(time.time()) - 1800
        self.configure()

    def configure(self, *cameras, model=COLOUR_MODEL, **tables):
        """Each camera gives only what differs from a drop folder over the drawn river."""
        tables = {"model": model and (model if isinstance(model, dict) else {"path": model}), **tables}
        tables.setdefault("dashboard", {"listen": 0})
        text = 'site = "test"\n' + "".join(f"[{name}]\n{toml(table)}" for name, table in tables.items() if table)
        for camera in cameras or [{}]:
            usual = {"name": "north", "source": "uploads", "every": "1s", "timezone": "UTC", **RIVER}
            text += f"[[camera]]\n{toml(usual | camera)}"
        self.config.write_text(text)
        return self

    def load(self):
        return load_config(self.config)

    def upload(self, name, data, age=60):
        path = self.uploads / name
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch = path.with_name(".part")
        scratch.write_bytes(data)
        os.utime(scratch, (time.time() - age,) * 2)
        return scratch.rename(path)

    def upload_river(self, *numbers):
        for n in numbers:
            self.upload(f"{1_750_000_000 + 900 * n}.jpg", river_jpeg(n, 0.2 + n % 20 / 30))

    def upload_lately(self, *numbers):
        """As `upload_river`, but dated within the last hour, so that they can give a verdict and raise alarms."""
        for n in numbers:
            self.upload(f"{self._start + 60 * n}.jpg", river_jpeg(n, 0.2 + n % 20 / 30))

    def run(self, command, *arguments, **options):
        return interceptor(command, "-c", self.config, *arguments, **options)

    def once(self, *arguments, **options):
        return self.run("run", "--once", *arguments, **options)

    def analyze(self, *arguments):
        return [json.loads(line) for line in self.run("analyze", *arguments).stdout.splitlines()]

    def start(self, *arguments, verb="run", command=COMMAND, **environment):
        with self.log.open("a") as log:
            process = subprocess.Popen(
                [*command, verb, "-c", self.config, *arguments], stderr=log, env=os.environ | environment
            )
        self.daemons.append(process)
        return process

    def dashboard(self, verb="serve"):
        self.log.write_text("")
        self.start(verb=verb)
        return dashboard_in(self.log)

    def readings(self):
        try:
            with read_only(self.data) as db:
                return sorted((vars(r) for r in each_reading(db)), key=lambda r: (r["camera"], r["seq"]))
        except UserError:
            return []

    def backlog(self):
        with read_only(self.data) as db:
            return backlog(db)

    def close(self):
        for process in self.daemons:
            process.kill()
            process.wait()


def patched(code):
    """The command, after this code has run in its process."""
    return [sys.executable, "-c", f"{code}\nimport edge.__main__"]


def without(*modules):
    """The command, in an installation that lacks these modules."""
    hide = f"import sys; sys.modules.update(dict.fromkeys({modules}))"
    return [sys.executable, "-c", f"{hide}; import edge.__main__"]


BASE_INSTALL = without("torch", "ultralytics", "transformers", "timm", "sklearn", "onnx", "export")
