"""What the frame checks remember, kept on disk so that a wake-up knows as much as a daemon."""

import json
import logging
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np

from edge.checks.checker import FrameChecker
from edge.checks.thumbnail import Thumbnail
from edge.checks.view import Reference, View
from edge.system.files import replacing

log = logging.getLogger(__name__)

_STATE, _RECENT, _ACCEPTED = "state.json", "recent.npy", "accepted.npy"


class CheckerMemory:
    def __init__(self, data_dir: Path | None, *, keep: bool = False) -> None:
        """With `keep`, what is learned is saved. Without it, only the stored references are read."""
        self._data_dir, self._keep = data_dir, keep
        self._checkers: dict[str, FrameChecker] = {}

    def checker(self, camera: str) -> FrameChecker:
        new = camera not in self._checkers
        if self._data_dir is None:
            return self._checkers.setdefault(camera, FrameChecker())
        folder = self._data_dir / "views" / camera
        if new:
            self._checkers[camera] = _load(folder, whole=self._keep)
        if (new or self._keep) and (folder / _ACCEPTED).exists():
            self._checkers[camera] = FrameChecker(View([Reference(_read(folder / _ACCEPTED))]))
            if self.save(camera):
                (folder / _ACCEPTED).unlink()
        return self._checkers[camera]

    def save(self, camera: str) -> bool:
        """A full disk stops no measuring: the checks go on from memory."""
        if self._keep and self._data_dir:
            with suppress(OSError):
                _save(self._data_dir / "views" / camera, self._checkers[camera])
                return True
        return False


def accept_view(data_dir: Path, camera: str, thumbnail: Thumbnail) -> None:
    """Leave a new anchor for the daemon to take up at its next frame, so that the two never write one file."""
    folder = data_dir / "views" / camera
    folder.mkdir(parents=True, exist_ok=True)
    _write(folder / _ACCEPTED, thumbnail)


def _load(folder: Path, *, whole: bool) -> FrameChecker:
    try:
        state = json.loads((folder / _STATE).read_text())
        references = [Reference(_read(folder / name), (x, y)) for name, x, y, *_ in state["references"]]
    except FileNotFoundError:
        return FrameChecker()
    except ValueError, KeyError, TypeError, EOFError:
        log.error("the references in %s are damaged, so the next good frame anchors the view", folder)
        return FrameChecker()
    if not whole:
        return FrameChecker(View(references))
    for scratch in folder.glob(".*"):  # Left by a kill.
        shutil.rmtree(scratch, ignore_errors=True)
    checker = FrameChecker(View(references))
    with suppress(OSError, ValueError, EOFError), (folder / _RECENT).open("rb") as file:
        checker.view.misses, checker.seen, checker.last_id, uses = json.loads(file.readline())
        for reference, used in zip(references, uses, strict=False):
            reference.used = used
        checker.last = Thumbnail(np.lib.format.read_array(file))
    return checker


def _save(folder: Path, checker: FrameChecker) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    references = {f"{own.thumbnail.fingerprint}.npy": own for own in checker.view.references}
    state = json.dumps({"references": [(name, *own.offset_xy) for name, own in references.items()]})
    present = {path.name for path in folder.iterdir()}
    if _STATE not in present or (folder / _STATE).read_bytes() != state.encode() or references.keys() - present:
        for name in references.keys() - present:
            _write(folder / name, references[name].thumbnail)
        with replacing(folder / _STATE) as scratch:  # A lost anchor would let a moved view pass.
            scratch.write_text(state)
        for name in present - {*references, _STATE, _RECENT, _ACCEPTED}:
            if not name.startswith("."):
                (folder / name).unlink()
    # This changes with every frame. Losing it in a power cut costs one frame's memory, so it is not synced.
    with replacing(folder / _RECENT, sync=False) as scratch, scratch.open("wb") as file:
        recent = [checker.view.misses, checker.seen, checker.last_id, [own.used for own in references.values()]]
        file.write(f"{json.dumps(recent)}\n".encode())
        if checker.last:
            np.save(file, checker.last.rgb)


def _read(path: Path) -> Thumbnail:
    return Thumbnail(np.load(path, allow_pickle=False))


def _write(path: Path, thumbnail: Thumbnail) -> None:
    with replacing(path) as scratch:
        np.save(scratch, thumbnail.rgb)
