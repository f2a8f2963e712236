"""The capture process: a request as JSON on stdin, then a picture or a reason on stdout."""

import json
import math
import signal
import sys
from typing import NamedTuple

from edge.capture.limits import Unreachable

REFUSED = 3


class Request(NamedTuple):
    url: str
    timeout: float
    username: str | None = None
    password: str | None = None
    ca_file: str | None = None


def main() -> int:
    request = Request(*json.load(sys.stdin))
    signal.alarm(math.ceil(request.timeout) + 2)  # In case the daemon is killed before it can kill us.
    try:
        if request.url.startswith("http"):
            from edge.capture.snapshot import fetch_snapshot

            picture = fetch_snapshot(request.url, request.username, request.password, request.ca_file)
        else:
            from edge.capture.stream import grab_frame

            picture = grab_frame(request.url)
    except Unreachable as error:
        sys.stdout.buffer.write(str(error).encode())
        return REFUSED
    sys.stdout.buffer.write(picture)
    return 0


if __name__ == "__main__":
    sys.exit(main())
