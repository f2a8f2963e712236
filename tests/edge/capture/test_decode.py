import io
import random
import re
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


def before_each_restart(data, padding):
    scan = data.index(b"\xff\xda")
    return data[:scan] + re.sub(rb"\xff[\xd0-\xd7]", lambda marker: padding + marker[0], data[scan:])


def before(data, marker, extra):
    at = data.rindex(marker) if marker == END else data.index(marker)
    return data[:at] + extra + data[at:]


def zeroed_scan_parameters(data):
    at = data.index(b"\xff\xda") + 2
    end = at + int.from_bytes(data[at : at + 2])
    return data[: end - 3] + bytes(3) + data[end:]


END = b"\xff\xd9"
LAYOUTS = {
    "baseline": JPEG,
    "a restart in each row": saved(restart_marker_rows=1),
    "restarts across rows, 4:2:2": saved(restart_marker_blocks=47, subsampling=1),
    "progressive": saved(progressive=True),
}
QUIRKS = {
    "zeros between segments": lambda data: before(data, b"\xff\xc4", bytes(608)),
    "text between segments": lambda data: before(data, b"\xff\xdb", b"IPC-HFW\0 2.800"),
    "zeros before the end": lambda data: before(data, END, bytes(245)),
    "another filler before the end": lambda data: before(data, END, b"\x7f" * 651),
    "zeros, then the standard's filler": lambda data: before(data, END, bytes(99) + b"\xff" * 99),
    "stray bytes before the end": lambda data: before(data, END, bytes(range(1, 11))),
    "zeros, then a comment, after the scan": lambda data: before(data, END, bytes(608) + b"\xff\xfe\0\4hi"),
    "JFIF 2": lambda data: data[:11] + b"\2" + data[12:],
    "unknown Adobe colours": lambda data: data[:2] + b"\xff\xee\0\x0eAdobe\0\x64\0\0\0\0\7" + data[20:],
    "trailing data": lambda data: data + b"\xff\xda\0\2" * 500 + data,
}
SEQUENTIAL_QUIRKS = {
    "zeroed scan parameters": zeroed_scan_parameters,
    "zeros before restarts": lambda data: before_each_restart(data, bytes(4)),
    "many zeros before restarts": lambda data: before_each_restart(data, bytes(300)),
    "stray bytes before restarts": lambda data: before_each_restart(data, bytes(range(1, 11))),
}
QUIRKY = {
    f"{layout}: {name}": (clean, quirk(clean))
    for layout, clean in LAYOUTS.items()
    for name, quirk in (QUIRKS | ({} if layout == "progressive" else SEQUENTIAL_QUIRKS)).items()
}


@pytest.mark.parametrize("name", QUIRKY)
def test_a_whole_jpeg_with_a_cameras_quirk_has_the_pixels_of_a_clean_one(name):
    clean, quirky = QUIRKY[name]
    for size_wh in (None, (240, 136)):
        assert np.array_equal(Frame.parse(quirky).pixels(size_wh), Frame.parse(clean).pixels(size_wh))


@pytest.mark.parametrize("name", QUIRKY)
def test_a_quirk_hides_no_damage(name):
    clean, data = QUIRKY[name]
    at = random.Random(name).randrange(len(clean) // 4, len(clean) * 3 // 4)
    for damaged in (
        data[:at],
        data[:at] + END,
        data[:at] + data[at + 1460 :],
        data[:at] + bytes(4096) + data[at + 4096 :],
        data[:at] + bytes(4 * len(data)) + END,
    ):
        with pytest.raises(CorruptFrame):
            Frame.parse(damaged).verify()


def test_a_zeroed_sector_is_refused_even_where_libjpeg_finds_nothing_wrong():
    for at in range(1024, len(JPEG) - 1024, 512):
        with pytest.raises(CorruptFrame):
            Frame.parse(JPEG[:at] + bytes(512) + JPEG[at + 512 :]).verify()


def test_a_flat_area_that_is_coded_as_zeros_is_no_damage():
    picture = np.full((544, 960, 3), 128, np.uint8)
    picture[-16:] = draw_river(0.5, 0)[-16:]
    data = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_OPTIMIZE, 1])[1].tobytes()
    assert bytes(512) in data
    assert (Frame.parse(data).pixels()[:500] == 128).all()


def test_a_clean_jpeg_is_never_repaired(monkeypatch):
    monkeypatch.delattr("edge.capture.decode.repair_jpeg")
    for data in LAYOUTS.values():
        assert Frame.parse(data).pixels().shape == (544, 960, 3)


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
