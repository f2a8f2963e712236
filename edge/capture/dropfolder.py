"""A folder that a camera uploads into: which files are finished, new, stalled or due for deletion."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Protocol

from edge.capture.arrival import with_timing
from edge.capture.copies import Copies
from edge.capture.decode import read_picture
from edge.capture.files import natural_order, walk
from edge.capture.shot import Shot, printable
from edge.capture.timestamps import date_file, time_in_name
from edge.config.schema import CameraConfig
from edge.system.clock import RELEASED, Moment

SETTLED_SECONDS = 10
STALLED_SECONDS = 600


@dataclass(frozen=True, slots=True)
class Upload:
    """What is known of one version of one file."""

    path: str
    size: int
    mtime_ns: int
    state: Literal["growing", "stalled", "stored"]
    since: float
    """When it entered this state. For a stored one that is steady time, or 0 if the clock was unsure."""


Record = Callable[[Shot, Upload | None], bool]
"""Says whether it made a reading of the shot."""


class KnownFolder(NamedTuple):
    """The folder as it was when it last held uploads."""

    path: str
    inode: int
    was_emptied: bool = False
    """Its uploads have all gone at once before. Something else clears it out, and that is no fault."""


class Ledger(Protocol):
    """Where a drop folder keeps what it knows."""

    def folder(self, camera: str) -> KnownFolder | None: ...
    def note_folder(self, camera: str, folder: KnownFolder) -> None: ...
    def uploads(self, camera: str) -> dict[str, Upload]: ...
    def note_uploads(self, camera: str, changed: list[Upload], gone: list[str]) -> None: ...


class _Vanished(Exception):
    """The folder can be read, but the uploads are gone."""


class DropFolder:
    """One camera's uploads. Each version of each file is handed over once."""

    def __init__(self, site: str, camera: CameraConfig, ledger: Ledger, now: Callable[[], Moment]) -> None:
        assert camera.drop_folder
        self._site = site
        self._camera = camera
        self._folder = camera.drop_folder
        self._ledger = ledger
        self._now = now
        self._known_folder = ledger.folder(camera.name)
        self._last_poll: Moment | None = None
        self._known = ledger.uploads(camera.name)
        self._time_doubt: str | None = None
        self.warning: str | None = None

    def poll(self, record: Record) -> None:
        """Hand over each new upload, oldest first. One that does not decode yet is left to finish."""
        now = self._now()
        denied: list[str] = []
        try:
            waiting = self._scan(now, denied)
        except OSError as error:
            record(Shot.live(now, failure=unreadable_folder(self._camera, error)), None)
            return
        except _Vanished:
            record(
                Shot.live(now, failure=f"{self._camera.source_name} is suddenly empty; check its disk or mount"), None
            )
            self._accept_emptying()
            return
        copies = Copies(self._camera, self._stored_like(waiting))
        for upload in sorted(waiting, key=self._arrival_order):
            try:
                version = self._read(upload)
            except FileNotFoundError:
                continue
            except OSError:
                denied.append(upload.path)
                continue
            if version:
                self._hand_over(*version, record, copies)
        name = self._camera.name
        self.warning = f"{name}: cannot read or delete the upload {printable(denied[0])}" if denied else None
        if self._time_doubt and not denied:
            self.warning = f"{name}: time_sure is false, because {self._time_doubt}"
        self._last_poll = now

    def _scan(self, now: Moment, denied: list[str]) -> list[Upload]:
        """The files to try. It looks at names, sizes and times alone: no file is opened."""
        files = dict(walk(self._folder, denied=denied))
        self._recognise_folder(is_empty=not files and not denied)
        # Forgetting costs one more read if the file comes back, and its `id` then shows it to be a repeat.
        gone = [path for path in self._known if path not in files]
        waiting = []
        for path, status in files.items():
            upload = self._known.get(path)
            if not upload or (upload.size, upload.mtime_ns) != (status.st_size, status.st_mtime_ns):
                waiting.append(Upload(path, status.st_size, status.st_mtime_ns, "growing", now.wall))
            elif upload.state == "stored":
                if self._expired(upload, now) and self._delete(path, denied):
                    gone.append(path)
            elif upload.state == "growing" or _given_up(upload, now):
                waiting.append(upload)
        self._note([], gone)
        return waiting

    def _recognise_folder(self, *, is_empty: bool) -> None:
        """A mount that has gone leaves an empty folder, which would pass for a camera with nothing new."""
        known, found = self._known_folder, KnownFolder(str(self._folder), self._folder.stat().st_ino)
        is_same = known is not None and known[:2] == found[:2]
        if not is_empty:
            if not is_same:
                self._note_folder(found)
        elif known and known.path == found.path and (not is_same or (self._known and not known.was_emptied)):
            raise _Vanished

    def _accept_emptying(self) -> None:
        """In the same folder as before, it is reported once. Another folder is reported until it gets an upload."""
        known = self._known_folder
        if known and known.inode == self._folder.stat().st_ino:
            self._note_folder(known._replace(was_emptied=True))

    def _note_folder(self, folder: KnownFolder) -> None:
        self._ledger.note_folder(self._camera.name, folder)
        self._known_folder = folder

    def _read(self, listed: Upload) -> tuple[Upload, Shot] | None:
        """The file as it is now, which may be newer than the listing. None if it is being written this instant."""
        path = self._folder / listed.path
        before, data, status = path.stat(), read_picture(path), path.stat()
        if (before.st_size, before.st_mtime_ns) != (status.st_size, status.st_mtime_ns):
            return None
        upload, now = replace(listed, size=status.st_size, mtime_ns=status.st_mtime_ns), self._now()
        shot = date_file(self._site, self._camera, upload.path, data, status.st_mtime, now)
        shot = with_timing(shot, status.st_mtime, now, self._last_poll)
        self._time_doubt = shot.time_doubt
        return upload, replace(shot, may_grow=not _given_up(upload, now))

    def _hand_over(self, upload: Upload, shot: Shot, record: Record, copies: Copies) -> None:
        stored = replace(upload, state="stored", since=self._now().steady or 0)
        if copies.is_copy(upload.path, shot.data):
            self._note([stored], [])
        elif record(shot, stored):
            self._known[upload.path] = stored
            copies.add(stored.path, stored.size)
        else:
            self._note([replace(upload, state="stalled")], [])

    def _note(self, changed: list[Upload], gone: list[str]) -> None:
        if changed or gone:
            self._ledger.note_uploads(self._camera.name, changed, gone)
        self._known.update((upload.path, upload) for upload in changed)
        for path in gone:
            del self._known[path]

    def _stored_like(self, waiting: list[Upload]) -> list[tuple[str, int]]:
        """The path and size of each stored upload that has the size of a waiting one, oldest first."""
        sizes = {upload.size for upload in waiting}
        alike = [upload for upload in self._known.values() if upload.size in sizes and upload.state == "stored"]
        return [(upload.path, upload.size) for upload in sorted(alike, key=lambda upload: upload.mtime_ns)]

    def _arrival_order(self, upload: Upload) -> tuple[float, str]:
        named = time_in_name(upload.path, self._camera.timezone, self._camera.time_format)
        return named or upload.mtime_ns / 1e9, natural_order(upload.path)

    def _expired(self, upload: Upload, now: Moment) -> bool:
        """Counted from when it was stored, so that a first run over an old archive deletes nothing."""
        keep = self._camera.keep_uploads
        if keep is None or not now.steady:
            return False
        if upload.since < RELEASED:  # Stored under a wrong clock, so its time starts now.
            self._note([replace(upload, since=now.steady)], [])
            return False
        return now.steady - upload.since >= keep

    def _delete(self, path: str, denied: list[str]) -> bool:
        if not (self._folder / path).parent.resolve().is_relative_to(self._folder.resolve()):
            return False  # It was reached through a link, and may be someone else's.
        try:
            (self._folder / path).unlink(missing_ok=True)
        except OSError:
            denied.append(path)
            return False
        return True


def unreadable_folder(camera: CameraConfig, error: OSError) -> str:
    fix = "Check source: it is a folder on this box, or an address that starts with rtsp://, http:// or https://"
    return f"cannot read {camera.source_name}: {error.strerror}. {fix}"


def _given_up(upload: Upload, now: Moment) -> bool:
    """Whether a file has had its time to finish. One dated in the future counts from when it was seen."""
    return now.wall - min(upload.mtime_ns / 1e9, upload.since) >= STALLED_SECONDS
