"""The capture process: a scheme as its argument, a JSON request on stdin, then a picture or a reason on stdout."""

import gc
import json
import math
import os
import signal
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, NoReturn

from edge.capture.limits import Unreachable

REFUSED = 3


class Request(NamedTuple):
    """What the daemon asks for. `deadline` is on the monotonic clock, which all processes share."""

    url: str
    deadline: float
    username: str | None = None
    password: str | None = None
    ca_file: str | None = None


def _refuse(reason: str) -> NoReturn:
    """Ends the process on the spot, even from within a library's callback."""
    os.write(sys.stdout.fileno(), reason.encode())
    os._exit(REFUSED)


def _source(scheme: str) -> Callable[[Request], bytes]:
    if scheme.startswith("http"):
        from edge.capture.snapshot import fetch_snapshot

        return lambda request: fetch_snapshot(**request._asdict())
    if scheme.startswith("rtsp"):
        from edge.capture.rtsp import grab_rtsp

        redirected = partial(_refuse, "it redirects to another stream; put that one in source")
        return lambda request: grab_rtsp(request.url, request.ca_file, redirected)
    from edge.capture.usb import grab_usb

    return lambda request: grab_usb(request.url)


def main() -> None:
    gc.disable()
    capture = _source(sys.argv[1])
    gc.enable()
    request = Request(*json.load(sys.stdin))
    seconds = max(0, math.ceil(request.deadline - time.monotonic()))
    signal.alarm(seconds + 2)  # In case the daemon is killed before it can kill us.
    try:
        picture = capture(request)
    except Unreachable as error:
        _refuse(str(error))
    sys.stdout.buffer.write(picture)
    sys.stdout.flush()
    os._exit(0)


if __name__ == "__main__":
    main()
