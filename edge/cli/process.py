"""Starting, stopping and ending a command that runs until it is told to."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import click


@contextmanager
def starting_up() -> Iterator[None]:
    """What imports make lasts for good, so searching it for garbage, then or later, is wasted time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def stop_on_signals(stop: threading.Event) -> None:
    for number in (signal.SIGTERM, signal.SIGINT):
        # From a thread, since the handler may interrupt a wait that holds the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())


def open_in_browser(url: str) -> None:
    """Only for a person at a desktop. Elsewhere it could start a browser inside the terminal."""
    if sys.stdout.isatty() and (sys.platform == "darwin" or {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)):
        click.launch(url)


def give_way() -> None:
    """For a long job beside the daemon, whose frames must not wait for it. Threads started later inherit this."""
    os.nice(19)


def leave(status: int) -> NoReturn:
    """Exit without waiting for threads, one of which may be stuck in a driver. All is committed by now."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)
