"""A fresh frame from a live camera, taken in a child process that a deadline can kill."""

import json
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

from edge.capture import child
from edge.capture.shot import Shot
from edge.config.addresses import Address
from edge.config.schema import CameraConfig
from edge.errors import UserError
from edge.system.clock import Moment

Child = subprocess.Popen[bytes]


def start_child(camera: CameraConfig) -> Child:
    """It loads its libraries, then waits to be asked. The request goes through a pipe: anyone can read a command."""
    scheme = camera.source.scheme if isinstance(camera.source, Address) else "usb"
    return subprocess.Popen(
        [sys.executable, "-m", child.__name__, scheme],
        cwd=Path(child.__file__).parents[2],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )


class LiveCamera:
    def __init__(self, camera: CameraConfig, now: Callable[[], Moment], waiting: Child | None = None) -> None:
        """A `waiting` child serves the first capture."""
        self._camera, self._now = camera, now
        self._child, self._waiting = waiting, waiting
        self._stopped = threading.Event()

    def capture(self) -> Shot:
        camera = self._camera
        try:
            data = self._grab(self._request())
        except (UserError, OSError) as error:
            return Shot.live(self._now(), failure=f"{camera.source_name}: {error}")
        return Shot.live(self._now(), data)

    def stop(self) -> None:
        """Abandon the capture under way, from another thread."""
        self._stopped.set()
        if self._child:
            self._child.kill()

    def _request(self) -> child.Request:
        camera = self._camera
        deadline = time.monotonic() + camera.timeout
        if not isinstance(camera.source, Address):
            return child.Request(str(camera.source), deadline)
        address = camera.log_in(camera.source)
        url = address.url(with_login=address.scheme.startswith("rtsp"))
        ca_file = str(camera.ca_file) if camera.ca_file else None
        return child.Request(url, deadline, address.username, address.password, ca_file)

    def _grab(self, request: child.Request) -> bytes:
        waiting, self._waiting = self._waiting, None
        with waiting or start_child(self._camera) as process:
            self._child = process
            if self._stopped.is_set():
                process.kill()
            killer = threading.Timer(request.deadline - time.monotonic(), process.kill)
            killer.start()
            output, _ = process.communicate(json.dumps(request).encode())
            killer.cancel()
        if process.returncode < 0 and time.monotonic() >= request.deadline:
            raise UserError(f"no whole frame within {self._camera.timeout:g} s; check its power and link")
        if process.returncode == child.REFUSED:
            raise UserError(output.decode())
        if process.returncode:
            raise UserError(f"the capture process ended with status {process.returncode}")
        return output
