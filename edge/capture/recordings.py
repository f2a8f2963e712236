"""Pictures, folders and videos named on a command line, as shots."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from edge.capture.decode import IMAGE_SUFFIXES, read_picture
from edge.capture.files import list_files
from edge.capture.limits import Unreachable
from edge.capture.shot import Shot, file_id, printable
from edge.capture.timestamps import date_file
from edge.config.schema import CameraConfig
from edge.errors import UserError
from edge.system.clock import Clock

VIDEO_SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".mkv", ".avi", ".ts", ".webm", ".mpg", ".h264", ".h265"})


def find_recordings(paths: Sequence[Path]) -> list[tuple[Path, str]]:
    """Each file, with the name that it would have in a drop folder."""
    found = []
    for path in paths:
        files = list_files(path, IMAGE_SUFFIXES | VIDEO_SUFFIXES) if path.is_dir() else [path]
        if not files:
            raise UserError(f"{path} holds no pictures or videos")
        found += [(file, file.relative_to(path).as_posix() if path.is_dir() else file.name) for file in files]
    return found


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def shots_of(site: str, camera: CameraConfig, path: Path, name: str, every: float) -> Iterator[Shot]:
    """One shot for a picture; for a video, one for each `every` seconds, or each frame if that is 0."""
    data = b"" if is_video(path) else read_picture(path)
    shot = date_file(site, camera, name, data, path.stat().st_mtime, Clock().now())
    shot = replace(shot, file=printable(str(path)))
    if not is_video(path):
        yield shot
        return
    from edge.capture.video import video_frames  # FFmpeg is slow to load.

    try:
        for seconds, picture in video_frames(path, every):
            place = f"#t={seconds:.3f}"
            identity = file_id(site, camera.name, f"{name}@{shot.captured_at}{place}", picture[-65536:])
            when = shot.captured_at + seconds
            yield replace(shot, id=identity, captured_at=when, data=picture, file=f"{shot.file}{place}", video=True)
    except Unreachable as error:
        raise UserError(f"cannot read the video {path}: {error}") from None
