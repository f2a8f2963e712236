"""A fresh frame from a live camera, taken in a child process that a deadline can kill."""

import json
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path

from edge.capture import child, slots
from edge.capture.limits import CANNOT_CONNECT, Unreachable
from edge.capture.shot import Shot
from edge.config.addresses import Address
from edge.config.schema import CameraConfig
from edge.errors import UserError
from edge.system.clock import Moment

Child = subprocess.Popen[bytes]

_EARLY_CHILDREN = 2


def start_children(cameras: Iterable[CameraConfig]) -> dict[str, Child]:
    """For the first few live cameras, by name, so that they get ready while the daemon does."""
    live = (camera for camera in cameras if not camera.drop_folder)
    return {camera.name: _start_child(camera) for camera in islice(live, _EARLY_CHILDREN)}


def _start_child(camera: CameraConfig) -> Child:
    """It loads its libraries, then waits to be asked. The request goes through a pipe: anyone can read a command."""
    return subprocess.Popen(
        [sys.executable, "-m", child.__name__, _scheme(camera)],
        cwd=Path(child.__file__).parents[2],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )


def _scheme(camera: CameraConfig) -> str:
    return camera.source.scheme if isinstance(camera.source, Address) else "usb"


class LiveCamera:
    """An RTSP, HTTP or USB camera. Whatever goes wrong in a capture becomes a shot with a failure."""

    def __init__(self, camera: CameraConfig, now: Callable[[], Moment], waiting: Child | None = None) -> None:
        """A `waiting` child serves the first capture."""
        self._camera = camera
        self._now = now
        self._waiting = waiting
        self._child = waiting
        self._stopped = threading.Event()
        self._timed_out = False
        self._slots = slots.SNAPSHOTS if _scheme(camera).startswith("http") else slots.STREAMS
        self._slots.cameras.add(self)

    def capture(self) -> Shot:
        with self.captured() as shot:
            return shot

    @contextmanager
    def captured(self) -> Iterator[Shot]:
        """The camera's turn lasts until the block ends, so that frames cannot pile up ahead of a slow model."""
        with ExitStack() as turn:
            try:
                self._await_answer()
                failing = self._timed_out and self._slots.contended
                turn.enter_context(self._slots.turn(self._stopped, failing=failing))
                data = self._slots.readers.submit(self._grab, self._request()).result()
                shot = Shot.live(self._now(), data)
            except (Unreachable, UserError, OSError) as error:
                shot = Shot.live(self._now(), failure=f"{self._camera.source_name}: {error}")
            yield shot

    def stop(self) -> None:
        """Abandon the capture under way, from another thread."""
        self._stopped.set()
        if process := self._child:
            process.kill()

    def _await_answer(self) -> None:
        """Where cameras queue, a dead one must not hold a slot for the whole of its timeout."""
        if self._slots.contended and isinstance(self._camera.source, Address):
            try:
                slots.await_answer(self._camera.source, self._camera.timeout)
            except TimeoutError:
                raise self._timeout() from None
            except OSError, UnicodeError:
                raise Unreachable(CANNOT_CONNECT) from None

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
        process = self._child = self._waiting or _start_child(self._camera)
        self._waiting = None
        with process:
            if self._stopped.is_set():
                process.kill()
            killer = threading.Timer(request.deadline - time.monotonic(), process.kill)
            killer.start()
            output, _ = process.communicate(json.dumps(request).encode())
            killer.cancel()
        self._child = None  # It holds on to all that it wrote.
        self._timed_out = process.returncode < 0 and time.monotonic() >= request.deadline
        if self._timed_out:
            raise self._timeout()
        if process.returncode == child.REFUSED:
            raise Unreachable(output.decode())
        if process.returncode:
            raise Unreachable(f"the capture process ended with status {process.returncode}")
        return output

    def _timeout(self) -> Unreachable:
        return Unreachable(f"no whole frame within {self._camera.timeout:g} s; check its power and link")
