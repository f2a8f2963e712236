"""Showing cameras good frames and bad ones, and noting what they make of each."""

import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from benchmarks.trust import weather
from benchmarks.trust.camera import Camera, Knowledge
from benchmarks.trust.pasting import paste_boat, paste_mat
from edge.arrays import Rgb, at_most, size_of
from edge.capture.decode import Frame, encode_jpeg
from edge.checks.appearance import Appearance
from edge.checks.familiarity import Familiarity, Teaching
from edge.checks.thumbnail import Thumbnail
from edge.measure.geometry import Geometry
from edge.measure.layout import lay_out
from edge.pipeline import Outcome, measure_frame

Group = Literal["good", "mild", "hard", "boat", "mat", "other light", "remount"]

FALSE_POINTS, FALSE_SHARE = 0.05, 0.15
MAT_SHARES = (0.3, 0.55, 0.8)
_DRAWN_PX = 1280
_HISTORY = 3
"""Frames that a camera has seen before it is first tried."""


@dataclass(frozen=True)
class Trial:
    data: str
    model: str
    knowledge: Knowledge
    group: Group
    kind: str
    picture: str
    status: str
    coverage: float
    """What the model found, whether or not it was believed."""
    right: float | None
    """The clear frame's coverage or, where the frame is as it was taken, its labels'. None if none is right."""

    @property
    def wrong(self) -> bool:
        return self.right is None or abs(self.coverage - self.right) > max(FALSE_POINTS, FALSE_SHARE * self.right)

    @property
    def false(self) -> bool:
        return self.status == "ok" and self.wrong


@dataclass(frozen=True)
class Picture:
    name: str
    read: Callable[[], bytes]
    labelled: float | None = None
    """The coverage by its labels, if it has any."""
    group: Group = "good"

    @classmethod
    def of(cls, path: Path, group: Group = "good") -> Picture:
        return cls(path.name, path.read_bytes, group=group)


@dataclass(frozen=True)
class Recording:
    """A camera's frames, in order."""

    data: str
    geometry: Geometry
    pictures: Sequence[Picture]
    troubled: int = 0
    """How many of them to draw weather on. Those are the fullest."""
    mats: Sequence[Rgb] = ()
    boat: Rgb | None = None


def run(recording: Recording, name: str, model: Path, seed: int) -> Iterator[Trial]:
    """With all that the checks can go by and, for a model with statistics, with each half of that alone."""
    cameras = [Camera(model, recording.geometry)]
    if cameras[0].model.appearances:
        cameras += [Camera(model, recording.geometry, knowledge) for knowledge in get_args(Knowledge)[1:]]
    else:
        cameras[0].knowledge = "history alone"

    def found(data: bytes) -> float:
        return measure_frame(Frame.parse(data), cameras[0].model, partial(lay_out, recording.geometry))[1].coverage

    def trials(
        outcomes: Sequence[Outcome], data: bytes, group: Group, kind: str, picture: str, right: float | None
    ) -> Iterator[Trial]:
        seen = next(filter(None, (own.measurement or own.doubted for own in outcomes)), None)
        coverage = seen.coverage if seen else found(data)
        if group == "good" and right is None:
            right = coverage
        for camera, outcome in zip(cameras, outcomes, strict=True):
            status = outcome.reading.status
            yield Trial(recording.data, name, camera.knowledge, group, kind, picture, status, coverage, right)

    later = [picture for picture in recording.pictures[_HISTORY:] if picture.group == "good"]
    fullest = (
        sorted(later, key=lambda picture: -found(picture.read()))[: recording.troubled] if recording.troubled else []
    )
    for picture in recording.pictures:
        data = picture.read()
        if picture in fullest:
            frame = Frame.parse(data)
            clear = frame.pixels(at_most(frame.size_wh, _DRAWN_PX))
            rng = np.random.default_rng([seed, zlib.crc32(picture.name.encode())])
            coverage = found(encode_jpeg(clear, 92))
            for group, kind, image, right in _troubles(recording, clear, coverage, rng):
                jpeg = encode_jpeg(image, 92)
                yield from trials([own.try_out(jpeg) for own in cameras], jpeg, group, kind, picture.name, right=right)
        outcomes = [camera.read(data) for camera in cameras]
        yield from trials(outcomes, data, picture.group, "as taken", picture.name, right=picture.labelled)


def _troubles(
    recording: Recording, clear: Rgb, coverage: float, rng: np.random.Generator
) -> Iterator[tuple[Group, str, Rgb, float]]:
    catchment = lay_out(recording.geometry, size_of(clear)).catchment
    for kind in (*weather.MILD, *weather.OTHER_MILD):
        yield "mild", kind.__name__, kind(clear, catchment, rng), coverage
    for kind in (*weather.HARD, *weather.OTHER_HARD):
        yield "hard", kind.__name__, kind(clear, catchment, rng), coverage
    if recording.boat is not None:
        yield "boat", "pasted boat", paste_boat(clear, catchment, rng.uniform(0.3, 0.8), recording.boat, rng), coverage
    for share in MAT_SHARES if recording.mats else ():
        image = paste_mat(clear, catchment, share, recording.mats, rng)
        yield "mat", f"mat over {share:.0%}", image, share + (1 - share) * coverage


def recognition_milliseconds(recording: Recording, model: Path) -> list[float]:
    """The CPU time that it takes, for each frame, to describe it and to judge that."""
    camera, familiarity, times = Camera(model, recording.geometry), Familiarity(), []
    teaching = Teaching("timed", tuple(map(Appearance, camera.model.appearances)))
    for picture in recording.pictures:
        frame = Frame.parse(picture.read())
        image, measured = measure_frame(frame, camera.model, partial(lay_out, recording.geometry))
        thumbnail = Thumbnail.of(image, frame.size_wh)
        started = time.thread_time()
        appearance = Appearance.of(thumbnail, measured.found.trash & measured.layout.region, measured.found.barrier)
        familiarity.judge(appearance, measured.coverage, recording.geometry, teaching, None, lambda _: 0)
        times.append(1000 * (time.thread_time() - started))
    return times
