"""What a source hands to the pipeline."""

import hashlib
import os
import uuid
from collections.abc import Iterable
from dataclasses import dataclass

from edge.system.clock import Moment, Timing

_NAMESPACE = uuid.UUID("0c1f6f0e-5b0b-4d56-9d0e-6a1f4c7e2b31")


@dataclass(frozen=True)
class Shot:
    """One attempt to get a picture."""

    id: str
    captured_at: float
    time_sure: bool
    data: bytes = b""
    failure: str | None = None
    """Why the camera gave nothing."""
    file: str | None = None
    moment: Moment | None = None
    """When the picture came, so that its time can be put right once the box's clock is sure."""
    timing: Timing = Timing()  # noqa: RUF009 (it is a tuple)
    video: bool = False
    """A frame of a recording, which may well look like the one before."""
    may_grow: bool = False
    """An upload that, if it does not decode, may only have stalled."""
    level: float | None = None
    """What the camera's gauge read at the time, in metres."""

    @classmethod
    def live(cls, moment: Moment, data: bytes = b"", failure: str | None = None) -> Shot:
        return cls(
            str(uuid.uuid4()), moment.wall, moment.sure, data, failure, moment=moment, timing=Timing.live(moment)
        )


def file_id(site: str, camera: str, path: str, data: bytes) -> str:
    """The same for the same upload, however often it arrives."""
    return file_ids(site, camera, [path], data)[0]


def file_ids(site: str, camera: str, paths: Iterable[str], data: bytes) -> list[str]:
    digest = hashlib.sha256(data).hexdigest()
    return [str(uuid.uuid5(_NAMESPACE, f"{site}/{camera}/{os.fsencode(path).hex()}/{digest}")) for path in paths]


def printable(path: str) -> str:
    """A path as valid text, whatever bytes the camera named it with."""
    return os.fsencode(path).decode(errors="backslashreplace")
