"""Writing a file whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch file that takes the place of `path` in one step, so that no reader or power cut finds half."""
    with tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as folder:
        scratch = Path(folder, path.name)
        yield scratch
        with scratch.open("rb") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
