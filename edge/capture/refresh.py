"""A whole frame from a stream that has no key frames, and renews its picture a strip at a time instead.

Not every such stream says when a cycle is complete. So it is decoded twice, over a dark picture and over a
light one. Where the two agree, the picture owes nothing to the frames that were missed.
"""

import time
from collections import deque
from collections.abc import Callable

import av
import numpy as np
from av.video import VideoFrame
from av.video.codeccontext import VideoCodecContext
from av.video.frame import PictureType

_OPTIONS = {"flags": "+output_corrupt", "flags2": "+showall"}
_KEY_FRAME_SECONDS = 3.0
"""Most cameras send a key frame within this time, and then nothing else needs decoding."""
_PAINTED_FRAMES = 4
"""A frame may build on several before it."""
_DARK, _LIGHT = 32, 224
"""Not 0, which marks a missing slice."""
_LEAK = 24
"""Of that difference. x265 never quite converges: on a drawn river, a twelfth of it stayed."""
_UNKNOWN_SHARE = 1e-4
_LARGEST_STRIP = 0.5
"""A frame that renews more at once builds on an old frame that was never seen, and so was never painted."""
_BUSY_SHARE = 0.8
"""Of the time. The rest is for reading on, so that a slow box still finds a key frame that comes late."""
_PACKETS_AT_ONCE = 3
_MAX_WAITING = 1000


class RefreshDecoder:
    """Takes a stream's packets in order, and gives a frame once every part of it has been renewed."""

    def __init__(self, new_decoder: Callable[[dict[str, str]], VideoCodecContext]) -> None:
        self._new_decoder = new_decoder
        self._waiting: deque[bytes] = deque()
        self._started = time.monotonic()
        self._busy_seconds = 0.0
        self.restart()

    def restart(self) -> None:
        """After a loss, which spoils all that builds on it."""
        self._waiting.clear()
        self._forget_picture()

    def add(self, packet: bytes) -> VideoFrame | None:
        if len(self._waiting) >= _MAX_WAITING:
            self.restart()
        self._waiting.append(packet)
        now = time.monotonic()
        elapsed = now - self._started
        if elapsed < _KEY_FRAME_SECONDS or self._busy_seconds > _BUSY_SHARE * elapsed:
            return None
        frame = self.catch_up(_PACKETS_AT_ONCE)
        self._busy_seconds += time.monotonic() - now
        return frame

    def catch_up(self, packets: int = _MAX_WAITING) -> VideoFrame | None:
        for _ in range(min(packets, len(self._waiting))):
            if frame := self._decode(self._waiting.popleft()):
                return frame
        return None

    def _forget_picture(self) -> None:
        self._decoders: list[VideoCodecContext] = []
        self._count = 0
        self._unknown = 1.0

    def _decode(self, data: bytes) -> VideoFrame | None:
        self._decoders = self._decoders or [self._new_decoder(_OPTIONS), self._new_decoder(_OPTIONS)]
        self._count += 1
        packet = av.Packet(data)
        packet.pts = self._count
        try:
            frames = [frame for decoder in self._decoders for frame in decoder.decode(packet)]
        except av.FFmpegError:
            frames = []
        # A frame that is held back for reordering has been built on before it can be painted.
        if [frame.pts for frame in frames] != [self._count] * 2:
            self._forget_picture()
            return None
        over_dark, over_light = frames
        if self._count <= _PAINTED_FRAMES:
            _paint(over_dark, _DARK)
            _paint(over_light, _LIGHT)
            return None
        before = self._unknown
        self._unknown = _unknown_share(over_dark, over_light)
        if before - self._unknown > _LARGEST_STRIP and over_dark.pict_type != PictureType.I:
            self._forget_picture()
            return None
        return over_dark if self._unknown <= _UNKNOWN_SHARE else None


def _paint(frame: VideoFrame, value: int) -> None:
    """A decoded frame shares its memory with the decoder, which builds the next frames on it."""
    for plane in frame.planes:
        samples = np.frombuffer(plane, _sample_type(frame))
        samples[:] = value << _extra_bits(frame)


def _unknown_share(first: VideoFrame, second: VideoFrame) -> float:
    """Of the luma, on every fourth row and column."""
    samples = []
    for frame in (first, second):
        rows = np.frombuffer(frame.planes[0], _sample_type(frame)).reshape(frame.height, -1)
        samples.append(rows[::4, : frame.width : 4].astype(np.int32) >> _extra_bits(frame))
    return float((np.abs(samples[0] - samples[1]) > _LEAK).mean())


def _extra_bits(frame: VideoFrame) -> int:
    return frame.format.components[0].bits - 8


def _sample_type(frame: VideoFrame) -> type[np.uint8 | np.uint16]:
    return np.uint16 if _extra_bits(frame) else np.uint8
