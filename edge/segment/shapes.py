"""A CUDA session for each crop, since one remembers its convolutions' plans only for the last shape that it ran."""

import threading
from collections.abc import Callable, Hashable

MOST_SESSIONS = 4
"""Each holds the weights and working memory of its own. Further crops share the first, and are planned each time."""


class SessionsByShape[T]:
    """A shape gets a session of its own when it comes back after another has taken its place."""

    def __init__(self, shared: T, create: Callable[[], T]) -> None:
        self._shared = shared
        self._create = create
        self._own: dict[Hashable, T] = {}
        self._seen: set[Hashable] = set()
        self._planned: Hashable = None
        self._lock = threading.Lock()

    def get(self, shape: Hashable) -> T:
        with self._lock:
            has_returned = shape in self._seen and shape != self._planned
            if has_returned and shape not in self._own and len(self._own) + 1 < MOST_SESSIONS:
                self._own[shape] = self._create()
            if shape in self._own:
                return self._own[shape]
            self._seen.add(shape)
            self._planned = shape
            return self._shared
