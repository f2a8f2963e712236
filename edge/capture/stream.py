"""The first whole frame of a live stream, as a lossless picture for the one decoder."""

import time
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import cast

import av
import numpy as np
from av.container import InputContainer
from av.video import VideoFrame, VideoStream
from av.video.codeccontext import VideoCodecContext

from edge.capture.limits import MAX_IMAGE_PIXELS, Unreachable
from edge.capture.ppm import as_ppm
from edge.capture.refresh import RefreshDecoder

_STRICT = {"err_detect": "explode", "max_pixels": str(MAX_IMAGE_PIXELS)}
_SLICED_CODECS = ("h264", "hevc")
_MAX_SLICES = 64
_NO_COLOUR_IS_THIS_LOW = 16
"""In both chroma planes at once. The purest green is at 44 and 21."""


def first_whole_frame(
    container: InputContainer, after_seconds: float = 0, losses: Callable[[], int] = lambda: 0
) -> bytes:
    """A key frame, or one that is proved whole: decoding from between key frames can give grey with no error.

    `losses` counts the gaps that the network has left in the stream so far.
    """
    stream = video_stream(container)
    ready = time.monotonic() + after_seconds
    refresh = RefreshDecoder(partial(_new_decoder, stream)) if stream.codec_context.name in _SLICED_CODECS else None
    pieces: list[bytes] = []
    recent_losses = deque([0, 0], maxlen=2)
    for packet in container.demux(stream):
        # A packet is handed over once the next has begun, so a new gap may be in either.
        lost = packet.is_corrupt or losses() > recent_losses[0]
        recent_losses.append(losses())
        if lost or time.monotonic() < ready:
            pieces.clear()
            if refresh:
                refresh.restart()
            continue
        # A camera that repeats its headers between slices has each slice arrive as a packet of its own.
        earlier = pieces[-_MAX_SLICES:] if refresh else []
        pieces = [*earlier, bytes(packet)] if packet.is_keyframe else []
        frame = _key_frame(stream, pieces) if pieces else None
        if frame:
            return frame_bytes(frame)
        if refresh:
            frame = refresh.add(bytes(packet)) if packet.size else refresh.catch_up()
            if frame and not _lacks_a_slice(frame):
                return frame_bytes(frame)
    raise Unreachable("the stream ended before a whole frame")


def _key_frame(stream: VideoStream, pieces: list[bytes]) -> VideoFrame | None:
    """From the newest piece alone, or from all together."""
    frame = _decode_alone(stream, pieces[-1])
    return frame if frame or len(pieces) == 1 else _decode_alone(stream, b"".join(pieces))


def _decode_alone(stream: VideoStream, data: bytes) -> VideoFrame | None:
    decoder = stream.codec_context
    if decoder.name in _SLICED_CODECS:
        decoder = _new_decoder(stream, {})
    try:
        # Draining gives the frame at once, where reordering would hold it back.
        frames = [*decoder.decode(av.Packet(data)), *decoder.decode(None)]
    except av.FFmpegError:
        frames = []
    decoder.flush_buffers()
    if not frames or frames[0].is_corrupt:
        return None
    return None if _lacks_a_slice(frames[0]) else frames[0]


def _lacks_a_slice(frame: VideoFrame) -> bool:
    """That is no error to FFmpeg. A new decoder that conceals nothing leaves the slice all zeros."""
    _, blue, red = frame.to_ndarray(format="yuv444p")
    return bool((np.maximum(blue, red) <= _NO_COLOUR_IS_THIS_LOW).any())


def _new_decoder(stream: VideoStream, options: dict[str, str]) -> VideoCodecContext:
    decoder = cast(VideoCodecContext, av.CodecContext.create(stream.codec_context.name, "r"))
    decoder.extradata = stream.codec_context.extradata
    decoder.options = {**_STRICT, "ec": "0", **options}
    decoder.thread_type = "SLICE"
    decoder.thread_count = 2  # With one, as on a box with one core, every H.264 frame in slices is called corrupt.
    return decoder


def video_stream(container: InputContainer) -> VideoStream:
    if not container.streams.video:
        raise Unreachable("it has no video stream")
    stream = container.streams.video[0]
    stream.codec_context.options = dict(_STRICT)
    return stream


def frame_bytes(frame: VideoFrame) -> bytes:
    return as_ppm(np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90)))
