import io
import struct

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from edge.capture.decode import CorruptFrame, Frame
from edge.simulate.river import draw_river
from tests.support.site import png, river_jpeg

JPEG, PNG = river_jpeg(), png(draw_river(0.5, 0))
HALF = len(JPEG) // 2


def saved(**options):
    buffer = io.BytesIO()
    Image.fromarray(draw_river(0.5, 0)).save(buffer, "JPEG", quality=92, **options)
    return buffer.getvalue()


DAMAGED = {
    "empty": b"",
    "error page": b"<!DOCTYPE html><title>401</title>",
    "cut short": JPEG[:HALF],
    "cut short, with an end marker": JPEG[:HALF] + b"\xff\xd9",
    "a piece missing": JPEG[:HALF] + JPEG[HALF + 1460 :],
    "zero-filled": JPEG[:HALF] + bytes(HALF),
    "zero-filled, with an end marker": JPEG[:HALF] + bytes(4 * HALF) + b"\xff\xd9",
    "endless scans": saved(progressive=True)[:-2] + b"\xff\xda" * 500,
    "header only": JPEG[:100],
    "png cut short": PNG[:-3000],
    "png with a wrong byte": PNG[:9000] + bytes([PNG[9000] ^ 1]) + PNG[9001:],
}


@pytest.mark.parametrize("name", DAMAGED)
@pytest.mark.parametrize("size_wh", [None, (240, 136)])
def test_damage_is_refused_at_any_scale(name, size_wh):
    with pytest.raises(CorruptFrame):
        Frame.parse(DAMAGED[name]).pixels(size_wh)


@pytest.mark.parametrize(
    "data",
    [JPEG + bytes(4096), JPEG[:-2] + bytes(15) + JPEG[-2:], saved(progressive=True), PNG],
    ids=["trailing padding", "padding before the end marker", "progressive", "png"],
)
def test_ordinary_variations_decode(data):
    assert np.abs(Frame.parse(data).pixels().astype(int) - draw_river(0.5, 0)).mean() < 3


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_is_applied(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = saved(exif=exif)
    expected, frame = ImageOps.exif_transpose(Image.open(io.BytesIO(data))), Frame.parse(data)
    assert frame.size_wh == expected.size
    assert np.abs(frame.pixels().astype(int) - np.asarray(expected)).mean() < 1
    small = (expected.width // 4, expected.height // 4)
    assert np.abs(frame.pixels(small).astype(int) - np.asarray(expected.resize(small, Image.BOX))).mean() < 3


def test_sixteen_bits_are_scaled_and_not_clipped():
    data = cv2.imencode(".png", np.full((64, 64), 0x8000, np.uint16))[1].tobytes()
    assert (Frame.parse(data).pixels() == 128).all()


@pytest.mark.parametrize("side", [9000, 60000])
def test_too_many_pixels_are_refused_from_the_header(side):
    at = JPEG.index(b"\xff\xc0") + 5
    with pytest.raises(CorruptFrame, match="megapixels"):
        Frame.parse(JPEG[:at] + struct.pack(">HH", side, side) + JPEG[at + 4 :])


@given(st.integers(0, 700), st.binary(min_size=1, max_size=8))
def test_a_mangled_header_decodes_or_is_corrupt(at, junk):
    try:
        assert Frame.parse(JPEG[:at] + junk + JPEG[at + len(junk) :]).pixels((96, 54)).shape == (54, 96, 3)
    except CorruptFrame as error:
        assert str(error)
