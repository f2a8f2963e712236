"""The lock that keeps a second daemon out of a `data_dir`."""

import fcntl
from pathlib import Path
from typing import TextIO

from edge.errors import UserError


class InUse(UserError):
    """A daemon has this `data_dir`."""


def claim(data_dir: Path) -> TextIO:
    """It is held until the file is closed. Raises InUse, or OSError."""
    data_dir.mkdir(parents=True, exist_ok=True)
    lock = (data_dir / "lock").open("a")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        lock.close()
        raise InUse(f"another daemon is already using {data_dir}; stop it first") from None
    return lock
