"""Frames from a video file, as lossless pictures for the one decoder."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.video import VideoFrame, VideoStream

from edge.capture.limits import Unreachable
from edge.capture.stream import frame_bytes, video_stream

_MAX_PACKETS = 1000
_ROUNDING = 1e-6
_USUAL_FRAME_RATE = 25


def video_frames(path: Path, every: float) -> Iterator[tuple[float, bytes]]:
    """Seconds from the start and a picture, at most one in each `every` seconds. Damage gives no bytes."""
    due = 0.0

    def is_due(seconds: float) -> bool:
        return seconds + _ROUNDING >= due

    try:
        # A playlist in disguise must not reach the network.
        with av.open(str(path.absolute()), options={"protocol_whitelist": "file"}) as container:
            stream = video_stream(container)
            stream.codec_context.thread_type = "SLICE"
            for seconds, frame in _decoded(container, stream, is_due):
                if is_due(seconds):
                    due = (int((seconds + _ROUNDING) / every) + 1) * every if every else 0
                    yield seconds, frame_bytes(frame) if frame else b""
    except av.FFmpegError as error:
        raise Unreachable(str(error.strerror)) from None


def _decoded(
    container: InputContainer, stream: VideoStream, is_due: Callable[[float], bool]
) -> Iterator[tuple[float, VideoFrame | None]]:
    tick_seconds = float(stream.time_base or 0)
    start = None
    count = 0
    damaged = True  # Until the first key frame.
    for packets, last_pts in _packet_groups(container, stream):
        for packet in packets:
            if start is not None and tick_seconds and not is_due(last_pts * tick_seconds - start):
                stream.codec_context.flush_buffers()  # Nothing more is wanted before the next key frame.
                break
            # Every frame builds on the one before, so damage lasts until the next key frame.
            damaged = (damaged and not packet.is_keyframe) or packet.is_corrupt
            frames: list[VideoFrame | None]
            try:
                frames = list(stream.codec_context.decode(packet))
            except av.FFmpegError:
                frames = [None]
                damaged = True
            for frame in frames:
                pts = frame.pts if frame else packet.pts
                if pts is not None and tick_seconds:
                    seconds = pts * tick_seconds
                else:
                    seconds = float(count / (stream.guessed_rate or _USUAL_FRAME_RATE))
                if start is None:
                    start = seconds
                count += 1
                yield max(0.0, seconds - start), None if damaged or not frame or frame.is_corrupt else frame


def _packet_groups(container: InputContainer, stream: VideoStream) -> Iterator[tuple[list[Any], float]]:
    """Packets up to a point from which decoding can start afresh, and their latest time. Infinite if unknown."""
    packets: list[Any] = []
    key = None  # The place of a key frame, until the next packet shows whether frames look back past it.
    for packet in container.demux(stream):
        if key is not None:
            if packet.pts is not None and packet.pts > packets[key].pts:
                yield packets[:key], max(math.inf if own.pts is None else own.pts for own in packets[:key])
                del packets[:key]
            key = None
        if len(packets) >= _MAX_PACKETS:
            yield packets, math.inf
            packets = []
        if packets and packet.is_keyframe and packet.pts is not None:
            key = len(packets)
        packets.append(packet)
    yield packets, math.inf
