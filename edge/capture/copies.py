"""Telling a camera's second name for a picture, such as `latest.jpg`, from a picture that has frozen."""

from collections import defaultdict, deque
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

from edge.capture.decode import read_picture
from edge.capture.timestamps import time_in_name
from edge.config.schema import CameraConfig

_COMPARED = 4
"""A copy is made of the newest picture, so only the last few files of its size need be compared."""


class Copies:
    """For one poll of a drop folder."""

    def __init__(self, camera: CameraConfig, stored: Iterable[tuple[str, int]]) -> None:
        """`stored` has the path and size of uploads that were handed over earlier."""
        self._camera = camera
        self._by_size: defaultdict[int, deque[str]] = defaultdict(lambda: deque(maxlen=_COMPARED))
        self._style = lru_cache(2 * _COMPARED)(self._style_of)
        for path, size in stored:
            self.add(path, size)

    def add(self, path: str, size: int) -> None:
        self._by_size[size].append(path)

    def is_copy(self, path: str, data: bytes) -> bool:
        """The same bytes under another style of name are a copy. Under the same style, the camera has frozen."""
        others = [other for other in self._by_size.get(len(data), ()) if other != path]
        if all(self._style(other) == self._style(path) for other in others):
            return False
        twins = [self._style(other) for other in others if self._holds(other, data)]
        return bool(twins) and max(twins) != self._style(path)

    def _style_of(self, path: str) -> int:
        """2 for a dated name, 1 for a numbered one, and 0 for one that never changes."""
        if time_in_name(path, self._camera.timezone, self._camera.time_format) is not None:
            return 2
        return int(any(map(str.isdigit, path.rpartition("/")[2])))

    def _holds(self, path: str, data: bytes) -> bool:
        assert self._camera.drop_folder
        with suppress(OSError):
            return read_picture(self._camera.drop_folder / path) == data
        return False
