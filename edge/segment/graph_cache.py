"""Graphs as ONNX Runtime has optimised them for this CPU, which a box that wakes often loads in a sixth of the time."""

import hashlib
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from edge.system.files import replacing

LARGEST_GRAPH = 64 * 10**6
"""Past this, loading is mostly reading, and a copy would only take disk from the pictures."""
_UNUSED_SECONDS = 7 * 86400
_DIGEST_BYTES = 32


class CachedGraph:
    """One optimised graph on disk, with a checksum."""

    def __init__(self, folder: Path, *key: object) -> None:
        """Raises OSError where the CPU cannot be told, since the optimised graph may suit no other."""
        with Path("/proc/cpuinfo").open() as lines:
            features = next((line for line in lines if re.match("flags|Features", line)), "")
        self._path = folder / hashlib.sha256(repr((*key, features)).encode()).hexdigest()[:24]

    def read(self) -> bytes | None:
        """None if it is missing or damaged."""
        with suppress(OSError):
            data = self._path.read_bytes()
            graph = data[_DIGEST_BYTES:]
            if hashlib.sha256(graph).digest() == data[:_DIGEST_BYTES]:
                self._path.touch()
                return graph
        return None

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Where ONNX Runtime should save it. Raises OSError."""
        self._path.parent.mkdir(parents=True, exist_ok=True)
        for other in self._path.parent.glob("[!.]*"):
            if other.stat().st_mtime < time.time() - _UNUSED_SECONDS:
                other.unlink()
        with replacing(self._path, sync=False) as scratch:
            yield scratch
            graph = scratch.read_bytes()
            scratch.write_bytes(hashlib.sha256(graph).digest() + graph)
