import io
import itertools
from functools import cache

import av
import cv2
import numpy as np
import pytest

from edge.capture.decode import Frame
from edge.capture.limits import Unreachable
from edge.capture.stream import first_whole_frame
from edge.simulate.river import draw_river

ENCODERS = {"h264": "libx264", "hevc": "libx265"}
FORMS = pytest.mark.parametrize("form", ENCODERS)
RIVER = [cv2.resize(draw_river(0.5, seed), (448, 256), interpolation=cv2.INTER_AREA) for seed in range(3)]


def encode(form, settings, pictures):
    encoder = av.CodecContext.create(ENCODERS[form], "w")
    encoder.height, encoder.width = pictures[0].shape[:2]
    encoder.pix_fmt = "yuv420p"
    encoder.framerate = 5
    settings = f"bframes=0:scenecut=0:repeat-headers=1:open-gop=0:{settings}"
    own = {"x265-params": f"{settings}:log-level=none"} if form == "hevc" else {"x264-params": settings}
    encoder.options = {"preset": "veryfast", **own}
    packets = []
    for number, picture in enumerate(pictures):
        frame = av.VideoFrame.from_ndarray(picture)
        frame.pts = number
        packets += encoder.encode(frame)
    return [bytes(packet) for packet in [*packets, *encoder.encode(None)]]


def first_picture(form, packets, **options):
    with av.open(io.BytesIO(b"".join(packets)), format=form) as container:
        return Frame.parse(first_whole_frame(container, **options)).pixels()


@FORMS
@pytest.mark.parametrize("fault", ["joined between key frames", "a slice is lost", "the network lost a packet"])
def test_a_stream_is_read_from_its_next_whole_key_frame(form, fault):
    redder = [np.full((256, 256, 3), (20 * number, 0, 0), np.uint8) for number in range(10)]
    packets = encode(form, "keyint=5:slices=2", redder)
    if fault == "a slice is lost":
        packets[0] = packets[0][: packets[0].rindex(b"\0\0\1")]
    if fault == "joined between key frames":
        del packets[:2]
    pixels = first_picture(form, packets, losses=lambda: int(fault == "the network lost a packet"))
    assert pixels.mean((0, 1)) == pytest.approx((100, 0, 0), abs=8)


@cache
def joined_late(form, settings, frames=30):
    """The stream's parameter sets, and then all but its only key frame."""
    first, *rest = encode(form, settings, list(itertools.islice(itertools.cycle(RIVER), frames)))
    units = [b"\0\0\1" + unit for unit in first.split(b"\0\0\1")[1:]]
    return [b"".join(units[: 2 if form == "h264" else 3]), *rest]


def without_recovery_points(packet):
    return b"".join(b"\0\0\1" + unit for unit in packet.split(b"\0\0\1")[1:] if unit[0] != 6)


@pytest.mark.parametrize(("form", "tidy"), [("h264", bytes), ("h264", without_recovery_points), ("hevc", bytes)])
def test_an_intra_refresh_stream_gives_a_frame_once_all_of_it_is_renewed(form, tidy):
    packets = [tidy(packet) for packet in joined_late(form, "intra-refresh=1:keyint=12", 90)]
    picture = first_picture(form, packets)
    assert min(cv2.blur(cv2.absdiff(picture, shown), (16, 16)).max() for shown in RIVER) < 20
    with pytest.raises(Unreachable):
        first_picture(form, packets[:18])


@FORMS
@pytest.mark.parametrize("settings", ["keyint=999:ref=4", "keyint=999:bframes=3"])
def test_a_stream_that_is_never_renewed_gives_no_frame(form, settings):
    with pytest.raises(Unreachable, match="before a whole frame"):
        first_picture(form, joined_late(form, settings))


@FORMS
def test_key_frames_that_all_lack_a_slice_give_no_frame(form):
    packets = encode(form, "keyint=1:slices=2", RIVER * 3)
    with pytest.raises(Unreachable):
        first_picture(form, [packet[: packet.rindex(b"\0\0\1")] for packet in packets])
