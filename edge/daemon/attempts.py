"""Counting how often one upload has ended the process, so that it cannot block the others for ever."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from edge.system.files import overwrite

MOST_DEATHS = 3
"""One or two may be a power cut."""
_NOTE = "in-hand"


class Attempts:
    """A note beside the database names the upload in hand. It is still there only if the process died."""

    def __init__(self, data_dir: Path) -> None:
        self._data_dir = data_dir

    @contextmanager
    def of(self, camera: str, reading_id: str) -> Iterator[int]:
        """Gives the number of earlier attempts that the process did not survive."""
        note = self._data_dir / f"{_NOTE}-{camera}"
        deaths = 0
        with suppress(OSError, ValueError):
            noted_id, count = note.read_text().split()
            deaths = int(count) if noted_id == reading_id else 0
        overwrite(note, f"{reading_id} {deaths + 1}")
        try:
            yield deaths
        finally:
            overwrite(note, "")
