"""Finding picture files."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from edge.capture.decode import IMAGE_SUFFIXES

_NOT_PICTURES = {"@eadir", "@recycle", "@recently-snapshot", "@__thumb", "#recycle", "#snapshot", "$recycle.bin"}
"""Folders in which a NAS or Windows keeps thumbnails, and old or deleted copies."""


def walk(
    folder: Path, suffixes: Collection[str] = IMAGE_SUFFIXES, denied: list[str] | None = None
) -> Iterator[tuple[str, os.stat_result]]:
    """The relative path and status of each matching file at any depth. Hidden names are skipped.

    A link is followed only if it leads somewhere new. Raises OSError for an unreadable folder, but lists a subfolder
    in `denied` instead, if that is given.
    """
    endings, pending, trees = tuple(suffixes), [""], [folder.resolve()]
    while pending:
        prefix = pending.pop()
        try:
            with os.scandir(folder / prefix) as listing:
                entries = [
                    entry for entry in listing if entry.name[0] != "." and entry.name.lower() not in _NOT_PICTURES
                ]
        except OSError:
            if not prefix or denied is None:
                raise
            denied.append(prefix)
            continue
        # Links go last and in order, so that of two ways to one folder the same is taken every time.
        links = sorted((entry for entry in entries if entry.is_symlink()), key=lambda entry: entry.name)
        for entry in (*(entry for entry in entries if not entry.is_symlink()), *links):
            with suppress(FileNotFoundError):  # Renamed or deleted since it was listed.
                if entry.is_symlink() and not _leads_somewhere_new(Path(entry.path), trees):
                    continue
                if entry.is_dir():
                    pending.append(f"{prefix}{entry.name}/")
                elif entry.name.lower().endswith(endings) and entry.is_file():
                    yield prefix + entry.name, entry.stat()


def _leads_somewhere_new(link: Path, trees: list[Path]) -> bool:
    """`trees` are the folders that are being walked already. A new one is added."""
    try:
        target = link.resolve(strict=True)
    except OSError:  # It is broken, or a loop.
        return False
    if any(target.is_relative_to(tree) or tree.is_relative_to(target) for tree in trees):
        return False
    if target.is_dir():
        trees.append(target)
    return True


def natural_order(path: str) -> str:
    """A sort key that puts frame 2 before frame 10."""
    return re.sub(r"\d+", lambda number: f"\0{number[0]:0>24}", path)


def list_files(folder: Path, suffixes: Collection[str] = IMAGE_SUFFIXES) -> list[Path]:
    return [folder / path for path in sorted((path for path, _ in walk(folder, suffixes)), key=natural_order)]
