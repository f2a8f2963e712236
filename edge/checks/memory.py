"""What the frame checks remember, kept on disk so that a wake-up knows as much as a daemon."""

import json
import logging
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from edge.arrays import Array
from edge.checks.appearance import Appearance
from edge.checks.checker import FrameChecker
from edge.checks.familiarity import Familiarity
from edge.checks.thumbnail import Thumbnail
from edge.checks.view import Reference, View, scenery_mask
from edge.measure.geometry import Geometry
from edge.measure.layout import lay_out
from edge.system.files import replacing

log = logging.getLogger(__name__)

_STATE, _RECENT, _ACCEPTED = "state.json", "recent.npy", "accepted"
_DAMAGE = (OSError, ValueError, KeyError, TypeError, EOFError)


class CheckerMemory:
    """Each camera's checker."""

    def __init__(self, data_dir: Path | None, *, keep: bool = False) -> None:
        """With `keep`, what is learned is saved. Without it, what is stored is only read."""
        self._data_dir, self._keep = data_dir, keep
        self._checkers: dict[str, FrameChecker] = {}

    def checker(self, camera: str, geometry: Geometry) -> FrameChecker:
        """A view belongs to its region: once another is written in the config, the next good frame anchors anew."""
        folder = self._data_dir / "views" / camera if self._data_dir else None
        region = geometry.placement
        old = self._checkers.get(camera)
        checker = old or (_load(folder, geometry, whole=self._keep) if folder else FrameChecker(region=region))
        if checker.region != region:
            log.info("%s: its region has changed, so its view is anchored anew", camera)
            checker = FrameChecker(region=region)
        self._checkers[camera] = checker
        if folder and (checker is not old or self._keep):
            self._take_up_accepted(camera, folder, region)
        return self._checkers[camera]

    def save(self, camera: str) -> bool:
        """A full disk stops no measuring: the checks go on from memory."""
        if self._keep and self._data_dir:
            with suppress(OSError):
                _save(self._data_dir / "views" / camera, self._checkers[camera])
                return True
        return False

    def _take_up_accepted(self, camera: str, folder: Path, region: str) -> None:
        for path in (folder / f"{_ACCEPTED}.npy", folder / f"{_ACCEPTED}-{region}.npy"):
            if path.exists():
                self._checkers[camera] = FrameChecker(View([Reference(Thumbnail(_read(path)))]), region)
                if self.save(camera):
                    path.unlink()


class NoMemory(CheckerMemory):
    """For unrelated pictures, such as a drone's. Each is judged as the first that its camera takes."""

    def __init__(self) -> None:
        super().__init__(None)

    def checker(self, camera: str, geometry: Geometry) -> FrameChecker:
        return FrameChecker(region=geometry.placement)


def accept_view(data_dir: Path, camera: str, geometry: Geometry, thumbnail: Thumbnail) -> None:
    """Leave a new anchor for the daemon to take up once it has this region, so that the two never write one file."""
    folder = data_dir / "views" / camera
    folder.mkdir(parents=True, exist_ok=True)
    for path in folder.glob(f"{_ACCEPTED}*"):
        path.unlink(missing_ok=True)
    _write(folder / f"{_ACCEPTED}-{geometry.placement}.npy", thumbnail.rgb)


def _load(folder: Path, geometry: Geometry, *, whole: bool) -> FrameChecker:
    try:
        state = json.loads((folder / _STATE).read_text())
        references = [Reference(Thumbnail(_read(folder / name)), (x, y)) for name, x, y, *_ in state["references"]]
    except FileNotFoundError:
        return FrameChecker(region=geometry.placement)
    except ValueError, KeyError, TypeError, EOFError:
        log.error("the references in %s are damaged, so the next good frame anchors the view", folder)
        return FrameChecker(region=geometry.placement)
    if "region" not in state:
        return FrameChecker(_verified(references, geometry), geometry.placement)
    checker = FrameChecker(View(references), state["region"])
    try:
        checker.day, checker.night = (_familiarity(folder, state[part]) for part in ("day", "night"))
    except _DAMAGE:
        log.error("the history in %s is damaged, so it begins again from the anchor", folder)
    if whole:
        for scratch in folder.glob(".*"):  # Left by a kill.
            shutil.rmtree(scratch, ignore_errors=True)
        with suppress(*_DAMAGE):
            _load_recent(folder, checker)
    return checker


def _verified(references: list[Reference], geometry: Geometry) -> View:
    """A folder that names no region is from a release that could take a wrong view for a reference."""
    view = View(references[:1])
    if references:
        where = scenery_mask(lay_out(geometry, references[0].thumbnail.size_wh).region)
        for reference in references[1:] * 2:  # One may match only by way of a later one.
            if reference not in view.references and not view.look(reference.thumbnail, where).problem:
                view.references.append(reference)
    return view


def _familiarity(folder: Path, stored: dict[str, Any]) -> Familiarity:
    return Familiarity(tuple(Appearance(_read(folder / name)) for name in stored["frames"]), stored["model"])


def _load_recent(folder: Path, checker: FrameChecker) -> None:
    with (folder / _RECENT).open("rb") as file:
        recent = json.loads(file.readline())
        checker.view.lost = recent["lost"]
        checker.seen = recent["seen"]
        checker.last_id = recent["last_id"]
        for reference, used in zip(checker.view.references, recent["uses"], strict=False):
            reference.used = used
        for familiarity, counts in zip((checker.day, checker.night), recent["counts"], strict=True):
            familiarity.since_kept, familiarity.odd_frames = counts
            mat = np.lib.format.read_array(file)
            if familiarity.frames and mat.shape == familiarity.frames[0].trash.shape:
                familiarity.mat = mat >= 0.5
        checker.last = Thumbnail(np.lib.format.read_array(file))


def _save(folder: Path, checker: FrameChecker) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    references = {f"{own.thumbnail.fingerprint}.npy": own for own in checker.view.references}
    arrays = {name: own.thumbnail.rgb for name, own in references.items()}
    state = {"region": checker.region, "references": [(name, *own.offset_xy) for name, own in references.items()]}
    histories = {}
    for part, familiarity in (("day", checker.day), ("night", checker.night)):
        frames = {f"{own.fingerprint}.npy": own.cells for own in familiarity.frames}
        histories[part] = {"frames": list(frames), "model": familiarity.model}
        arrays |= frames
    text = json.dumps(state | histories)
    present = {path.name for path in folder.iterdir()}
    if _STATE not in present or (folder / _STATE).read_bytes() != text.encode() or arrays.keys() - present:
        for name in arrays.keys() - present:
            _write(folder / name, arrays[name])
        with replacing(folder / _STATE) as scratch:  # A lost anchor would let a moved view pass.
            scratch.write_text(text)
        for name in present - {*arrays, _STATE, _RECENT}:
            if not name.startswith((".", _ACCEPTED)):
                (folder / name).unlink()
    _save_recent(folder, checker)


def _save_recent(folder: Path, checker: FrameChecker) -> None:
    """This changes with every frame. Losing it in a power cut costs one frame's memory, so it is not synced."""
    both = (checker.day, checker.night)
    recent = {
        "lost": checker.view.lost,
        "seen": checker.seen,
        "last_id": checker.last_id,
        "uses": [own.used for own in checker.view.references],
        "counts": [(own.since_kept, own.odd_frames) for own in both],
    }
    with replacing(folder / _RECENT, sync=False) as scratch, scratch.open("wb") as file:
        file.write(f"{json.dumps(recent)}\n".encode())
        for own in both:
            np.save(file, np.zeros(0) if own.mat is None else own.mat)
        if checker.last:
            np.save(file, checker.last.rgb)


def _read(path: Path) -> Array:
    return np.asarray(np.load(path, allow_pickle=False))


def _write(path: Path, array: Array) -> None:
    with replacing(path) as scratch:
        np.save(scratch, array)
