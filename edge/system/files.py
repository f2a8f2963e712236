"""Writing a file whole or not at all, and telling when one has been replaced."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

Signature = tuple[int, int, int] | None


@contextmanager
def replacing(path: Path, *, sync: bool = True, scratch_name: str | None = None) -> Iterator[Path]:
    """A scratch file that takes the place of `path` in one step, so that no reader or power cut finds half."""
    with tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as folder:
        scratch = Path(folder, scratch_name or path.name)
        yield scratch
        if sync:
            with scratch.open("rb") as file:
                os.fsync(file.fileno())
        scratch.replace(path)


def overwrite(path: Path, note: str) -> None:
    """Write a short note in place, so that it needs no new space and a kill cannot leave half. It may fail unsaid."""
    with suppress(OSError), path.open("r+" if path.exists() else "w") as file:
        file.write(f"{note:<64}")


def signature(path: Path) -> Signature:
    """Changes whenever the file does. None if it is out of reach."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns
