import io

import pytest
from PIL import Image

from edge.capture.timestamps import date_file
from edge.reading import format_time, parse_time
from edge.system.clock import Moment

ARRIVAL = "2027-01-04T12:00:00"


def dated(site, path, data=b"", arrival=ARRIVAL, zone="Asia/Jakarta"):
    camera, mtime = site.configure({"timezone": zone}).load().cameras[0], parse_time(arrival + "Z")
    shot = date_file("test", camera, path, data, mtime, Moment(mtime + 30, True, "boot", 1000))
    return format_time(shot.captured_at)[:19], shot.time_sure


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("1702842300_20231217_194500_PTM5077.jpg", "2023-12-17T19:45:00"),
        ("1702842300123.jpg", "2023-12-17T19:45:00"),
        ("tl_ishem_ptm5116_2022-03-31T1120_1.jpg", "2022-03-31T04:20:00"),
        ("Grogol_Location_1_2018-05-08 10-30-00-05_cam1.jpg", "2018-05-08T03:30:00"),
        ("cam_01_20240506070809123_TIMING.jpg", "2024-05-06T00:08:09"),
        ("sn1600000001_20240506_070809.jpg", "2024-05-06T00:08:09"),
        ("1600000001_20240506_070809.jpg", "2024-05-06T00:08:09"),
        ("2024-05-06T07:08:09Z.jpg", "2024-05-06T07:08:09"),
        ("2024-05-06T07:08:09+02:00.jpg", "2024-05-06T05:08:09"),
        ("2024-05-06/001/jpg/07/08/09[R][0@0][0].jpg", "2024-05-06T00:08:09"),
        ("2024/05/06/07-08-09.jpg", "2024-05-06T00:08:09"),
        ("2024-05-06/0012.jpg", ARRIVAL),
        ("20220715_KOLA_GaugeCam_002.JPG", ARRIVAL),
        ("20000101_000512.jpg", ARRIVAL),
        ("20350101_000512.jpg", ARRIVAL),
        ("20241399_000512.jpg", ARRIVAL),
        ("snapshot.jpg", ARRIVAL),
    ],
)
def test_time_from_a_name(site, path, expected):
    assert dated(site, path) == (expected, True)


@pytest.mark.parametrize(("offset", "expected"), [(None, "2026-06-01T01:00:00"), ("-04:00", "2026-06-01T12:00:00")])
def test_time_from_exif(site, offset, expected):
    exif, buffer = Image.Exif(), io.BytesIO()
    exif.get_ifd(0x8769).update({0x9003: "2026:06:01 08:00:00", **({0x9011: offset} if offset else {})})
    Image.new("RGB", (64, 64)).save(buffer, "JPEG", exif=exif)
    assert dated(site, "IMG_0001.JPG", buffer.getvalue()) == (expected, True)


@pytest.mark.parametrize(
    ("arrival", "taken", "sure"),
    [("2026-10-25T00:31:00", "00:30", True), ("2026-10-25T01:31:00", "01:30", True), (ARRIVAL, "01:30", False)],
)
def test_the_repeated_hour_is_settled_by_arrival_or_left_unsure(site, arrival, taken, sure):
    found = dated(site, "20261025_023000.jpg", arrival=arrival, zone="Europe/Amsterdam")
    assert found == (f"2026-10-25T{taken}:00", sure)
