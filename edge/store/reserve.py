"""A little disk set aside, so that a daemon can start on a full one and say so in `health`."""

from contextlib import suppress
from pathlib import Path

from edge.store.pictures import free_bytes

_RESERVE, _BYTES = "reserve", 128 * 1024
"""SQLite needs 32 KB to open a database at all."""


def keep_reserve(data_dir: Path) -> None:
    with suppress(OSError):
        if not (data_dir / _RESERVE).exists() and free_bytes(data_dir) > 8 * _BYTES:
            (data_dir / _RESERVE).write_bytes(b"\xff" * _BYTES)


def spend_reserve_if_full(data_dir: Path) -> None:
    if free_bytes(data_dir) < _BYTES:
        (data_dir / _RESERVE).unlink(missing_ok=True)
