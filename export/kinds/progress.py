"""How far a long job has come: a bar on a terminal, and a line now and then in a log."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Never

from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

log = logging.getLogger(__name__)

_LINES = 10
_LONGEST_SILENCE_S = 120
_TIMED_S = 5
"""How long the pace is watched before the length of the job is stated."""
_watcher: ContextVar[Callable[[str, float], None] | None] = ContextVar("watcher", default=None)


@contextmanager
def watching(watcher: Callable[[str, float], None]) -> Iterator[None]:
    """It is told what this thread's jobs are doing, and the share that is done."""
    with _watcher.set(watcher):
        yield


@contextmanager
def progress(what: str, total: int, done: int = 0) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with the number of steps done."""
    with tqdm(desc=what, total=total, initial=done, disable=None, leave=False) as bar, logging_redirect_tqdm():
        yield _Reporter(what, total, done, bar).report


class _Reporter:
    def __init__(self, what: str, total: int, done: int, bar: tqdm[Never]) -> None:
        self._what = what
        self._total = total
        self._bar = bar
        self._first: tuple[int, float] | None = None
        self._last_line = (done, time.monotonic())
        self._has_stated_length = False

    def report(self, done: int) -> None:
        self._bar.update(done - self._bar.n)
        now = time.monotonic()
        if self._first is None:  # The first step also warms up, so the clock starts at its end.
            self._first = (done, now)
            return
        first_done, started = self._first
        if done <= first_done:
            return
        left = _in_words((now - started) / (done - first_done) * (self._total - done))
        if watcher := _watcher.get():
            watcher(f"{self._what}: {left} left", done / self._total)
        line_done, line_time = self._last_line
        is_due = done - line_done >= self._total / _LINES or now - line_time >= _LONGEST_SILENCE_S
        if not self._has_stated_length and (is_due or now - started >= _TIMED_S):
            log.info("%s will take %s", self._what, left)
            self._has_stated_length = True
        if self._bar.disable and is_due and done < self._total:
            log.info("%s: %d%% done, %s left", self._what, 100 * done // self._total, left)
            self._last_line = (done, now)


def _in_words(seconds: float) -> str:
    minutes = round(seconds / 60)
    if minutes < 2:
        return "a minute or less"
    return f"about {minutes} minutes" if minutes < 120 else f"about {minutes / 60:.0f} hours"
