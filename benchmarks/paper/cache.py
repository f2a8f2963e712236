"""Results on disk, by content, so that a sweep or a resumed run repeats nothing."""

import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import cast

import numpy as np

from edge.arrays import Array
from edge.segment.archive import Archive
from edge.segment.manifest import Precision
from edge.segment.runtime import Provider, Runtime, Session, unavailable
from edge.system.files import replacing

_SHARED_ROLES = ("encoder", "matcher")
"""Graphs whose output for a frame is the same under every prompt."""


def digest(*parts: object) -> str:
    summary = hashlib.sha256()
    for part in parts:
        summary.update(part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode())
    return summary.hexdigest()[:24]


class Cache:
    """Arrays on disk, each with the time that it took to compute."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder / version("interceptor-monitor")  # Another release may compute otherwise.
        self.folder.mkdir(parents=True, exist_ok=True)
        self._sessions: dict[int, tuple[bytes, Session]] = {}
        self._spared = 0.0

    def remember(self, key: str, compute: Callable[[], Array]) -> tuple[Array, float]:
        """The array, and the seconds that it takes to compute with nothing cached."""
        path = self.folder / f"{key}.npz"
        if path.exists():
            with np.load(path) as stored:
                self._spared += float(stored["seconds"])
                return stored["value"], float(stored["seconds"])
        started = time.perf_counter() + self._spared
        value = compute()
        seconds = time.perf_counter() + self._spared - started
        with replacing(path) as scratch:
            (np.savez if value.ndim > 2 else np.savez_compressed)(scratch, value=value, seconds=seconds)
        return value, seconds

    def runtime(self, archive: Archive, precision: Precision, provider: Provider) -> Runtime:
        """For drafts that differ only in their prompts: they share sessions, on a GPU if there is one."""
        return _SharingRuntime(archive, precision, "cpu" if unavailable("cuda") else "cuda", cache=self)

    def session(self, runtime: Runtime, role: str) -> Session:
        graph = runtime.archive.members[f"fp32/{role}.onnx"]
        if id(graph) not in self._sessions:
            session = Session(runtime, role, None)
            if role in _SHARED_ROLES:
                weights = runtime.archive.members.get(f"fp32/{role}.onnx.data", graph)
                session = cast(Session, _Remembering(session, hashlib.sha256(weights).hexdigest(), self))
            self._sessions[id(graph)] = (graph, session)  # The graph is held, so that its id stays its own.
        return self._sessions[id(graph)][1]


@dataclass(frozen=True)
class _SharingRuntime(Runtime):
    """Opens the cache's sessions in place of new ones."""

    cache: Cache | None = None

    def open(self, role: str, *, largest: tuple[int, ...] | None = None) -> Session:
        assert self.cache
        return self.cache.session(self, role)


class _Remembering:
    """A session whose answers are cached."""

    def __init__(self, session: Session, weights: str, cache: Cache) -> None:
        self._session = session
        self._weights = weights
        self._cache = cache
        self.inputs = session.inputs

    def run(self, **inputs: Array) -> list[Array]:
        key = digest(self._weights, *inputs.values())
        return [self._cache.remember(key, lambda: self._session.run(**inputs)[0])[0]]
