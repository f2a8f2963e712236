"""Finding picture files."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from edge.capture.decode import IMAGE_SUFFIXES


def walk(
    folder: Path, suffixes: Collection[str] = IMAGE_SUFFIXES, denied: list[str] | None = None
) -> Iterator[tuple[str, os.stat_result]]:
    """The relative path and status of each matching file at any depth. Hidden names are passed over.

    Raises OSError for an unreadable folder, but lists a subfolder in `denied` instead, if that is given.
    """
    endings, pending = tuple(suffixes), [""]
    while pending:
        prefix = pending.pop()
        try:
            with os.scandir(folder / prefix) as listing:
                entries = [entry for entry in listing if not entry.name.startswith(".")]
        except OSError:
            if not prefix or denied is None:
                raise
            denied.append(prefix)
            continue
        for entry in entries:
            try:
                if entry.is_dir(follow_symlinks=False):
                    pending.append(f"{prefix}{entry.name}/")
                elif entry.name.lower().endswith(endings) and entry.is_file():
                    yield prefix + entry.name, entry.stat()
            except FileNotFoundError:
                continue  # Renamed or deleted since it was listed.


def natural_order(path: str) -> list[str]:
    """A sort key that puts frame 2 before frame 10."""
    return [part.zfill(24) if part.isdigit() else part for part in re.split(r"(\d+)", path)]


def list_files(folder: Path, suffixes: Collection[str] = IMAGE_SUFFIXES) -> list[Path]:
    return [folder / path for path in sorted((path for path, _ in walk(folder, suffixes)), key=natural_order)]
