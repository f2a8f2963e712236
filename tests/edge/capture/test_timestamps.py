import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from edge.capture.timestamps import date_file
from edge.config.schema import CameraConfig
from edge.config.section import validate
from edge.errors import UserError
from edge.reading import format_time, parse_time
from edge.system.clock import Moment
from tests.support.site import river_jpeg

ARRIVAL = "2027-01-04T12:00:00"
TAKEN = "2026-12-21T10:20:30"


def shot_of(path, data=b"", arrival=ARRIVAL, **keys):
    camera = validate(CameraConfig, {"name": "north", "source": "uploads", "timezone": "UTC", **keys})
    mtime = parse_time(arrival + "Z")
    return date_file("test", camera, path, data, mtime, Moment(mtime + 30, True, "boot", 1000))


def dated(*arguments, **keys):
    shot = shot_of(*arguments, **keys)
    assert shot.time_sure == (shot.time_doubt is None)
    return format_time(shot.captured_at)[:19], shot.time_sure


def with_exif(time, offset=None):
    exif = Image.Exif()
    exif.get_ifd(0x8769).update({0x9003: time, **({0x9011: offset} if offset else {})})
    buffer = io.BytesIO()
    Image.new("RGB", (64, 64)).save(buffer, "JPEG", exif=exif)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("1702842300_20231217_194500_PTM5077.jpg", "2023-12-17T19:45:00"),
        ("1702842300123.jpg", "2023-12-17T19:45:00"),
        ("1702842300_PTM5077.jpg", "2023-12-17T19:45:00"),
        ("cam_01-1702842300.123456.jpg", "2023-12-17T19:45:00"),
        ("tl_ishem_ptm5116_2022-03-31T1120_1.jpg", "2022-03-31T04:20:00"),
        ("Grogol_Location_1_2018-05-08 10-30-00-05_cam1.jpg", "2018-05-08T03:30:00"),
        ("cam_01_20240506070809123_TIMING.jpg", "2024-05-06T00:08:09"),
        ("sn1600000001_20240506_070809.jpg", "2024-05-06T00:08:09"),
        ("1600000001_20240506_070809.jpg", "2024-05-06T00:08:09"),
        ("2024-05-06T07:08:09Z.jpg", "2024-05-06T07:08:09"),
        ("2024-05-06_07-08-09_UTC.jpg", "2024-05-06T07:08:09"),
        ("2024-05-06T07:08:09+02:00.jpg", "2024-05-06T05:08:09"),
        ("2024/05/06/07-08-09.jpg", "2024-05-06T00:08:09"),
        ("2024-05-06_07-08.jpg", "2024-05-06T00:08:00"),
        ("20240506_001500.jpg", "2024-05-05T17:15:00"),
        ("2024-05-06 12.08.09 AM.jpg", "2024-05-05T17:08:09"),
        ("2024-05-06 12.08.09 PM.jpg", "2024-05-06T05:08:09"),
        ("Screenshot 2024-05-06 at 7.08.09\u202fPM.png", "2024-05-06T12:08:09"),
        ("2024-05-06 오후 7.08.09.jpg", "2024-05-06T12:08:09"),
        ("20240506_PM_070809.jpg", "2024-05-06T12:08:09"),
        ("20240506_070809pm.jpg", "2024-05-06T12:08:09"),
        ("20240506_070809_pm10.jpg", "2024-05-06T00:08:09"),
        ("20000101_000512.jpg", ARRIVAL),
        ("20350101_000512.jpg", ARRIVAL),
        ("20241399_000512.jpg", ARRIVAL),
        ("SN_1504012345_0007.jpg", ARRIVAL),
        ("IMG_20270104_0099.jpg", ARRIVAL),
        ("snap_18-59-30.jpg", ARRIVAL),
        ("snapshot.jpg", ARRIVAL),
    ],
)
def test_time_from_a_name(path, expected):
    assert dated(path, timezone="Asia/Jakarta") == (expected, True)


@pytest.mark.parametrize(
    "path",
    [
        "2026-12-21/001/jpg/10/20/30[R][0@0][0].jpg",
        "2026-12-21/001/jpg/10/20.30[M][0@0][0].jpg",
        "2026-12-21/001/jpg/10/10.20.30[M][0@0][0].jpg",
        "4L0123456PAG/2026-12-21/pic_001/10.20.30[R][0@0][0].jpg",
        "192.168.10.11/2026-12-21/pic_001/10/20/30[R][0@0][0].jpg",
        "2026-12-21/192.168.10.11_102030.jpg",
        "21-12-2026/10/20/30.jpg",
        "202612/21/102030.jpg",
        "20261221/10/20261221_102030_1A2B_ACCC8E123456/20261221_10/20261221_102030_7F3C.jpg",
        "20261221/images/P26122110203010.jpg",
        "Img_2026-12-21/Snap_102030_021_1.jpg",
        "downloaded 2027-01-02/20261221_102030.jpg",
        "image26-12-21_10-20-30-00.jpg",
        "Gate-2026-12-21@102030.jpg",
        "21-12-2026_10-20-30_01.jpg",
        "21-12-2026-10-20-30.jpg",
        "21.12.2026 10.20.30.jpg",
        "21122026_102030.jpg",
        "12-21-2026 10.20.30 AM.jpg",
        "21-Dec-2026_10h20m30s.jpg",
        "December 21, 2026 10.20.30.jpg",
        "10-20-30_21-12-2026.jpg",
        "2026-12-21_ch01_10-20-30.jpg",
        "20250101_20261221_102030.jpg",
        "20261221_102030-0007.jpg",
        "2026-12-21T03:20:30-07:00.jpg",
        "2026-12-21T03:20:30.123-07.jpg",
        "2026-12-21T03-20-30-07-00.jpg",
        "2026-12-21 03:20:30 -0700.jpg",
        "ch1_20261221102030_20261221102530.jpg",
        "20261221T065030-0330.jpg",
        "2026-12-21 03.20.30 GMT-7.jpg",
        "2026-12-21_17-20-30+07.jpg",
    ],
)
def test_cameras_write_one_time_in_many_ways(path):
    assert dated(path) == (TAKEN, True)


@pytest.mark.parametrize(
    "path",
    [
        "08-05-2026_10-20-30.jpg",
        "08052026102030.jpg",
        "08-05-2026/102030.jpg",
        "26-12-21_10-20-30.jpg",
        "26-12-21/10-20-30.jpg",
        "261221_102030.jpg",
        "P26122110203010.jpg",
        "2026-12-21_03-20-30-0700.jpg",
        "IMG_20261221_0007.jpg",
        "IMG_20261221_000007.jpg",
        "IMG_202612210007.jpg",
        "IMG_20261221_01_07.jpg",
        "2026122110.jpg",
        "10.20.30[R][0@0][0].jpg",
        "Mon Dec 21 10:20:30 2026.jpg",
        "IMG-20261221-WA0007.jpg",
        "104512_20261221_0007.jpg",
        "2026-12-21/0012.jpg",
        "2026-12-21/DSC012345.jpg",
        "2026-12-21/10/0007.jpg",
        "1504012345_0007.jpg",
        "cam_1504012345_7.jpg",
    ],
)
def test_an_ambiguous_name_is_unsure_and_names_the_fix(path):
    shot = shot_of(path)
    assert not shot.time_sure
    assert "time_format" in shot.time_doubt


@pytest.mark.parametrize(
    "path", ["08-05-2026_10-20-30.jpg", "05-08-2026_10-20-30.jpg", "260508_102030.jpg", "1778235630_0007.jpg"]
)
def test_a_prompt_arrival_or_exif_settles_an_ambiguous_name(path):
    assert dated(path, arrival="2026-05-08T10:21:00") == ("2026-05-08T10:20:30", True)
    assert dated(path, with_exif("2026:05:08 10:20:30")) == ("2026-05-08T10:20:30", True)


@pytest.mark.parametrize(
    ("path", "exif", "expected"),
    [
        ("IMG_0001.JPG", ["2026:12:21 10:20:30"], (TAKEN, True)),
        ("IMG_0001.JPG", ["2026:12:21 06:20:30", "-04:00"], (TAKEN, True)),
        ("IMG_0001.JPG", ["2026-12-21 10:20:30\0", "   :  "], (TAKEN, True)),
        ("IMG_0001.JPG", ["0000:00:00 00:00:00"], (ARRIVAL, True)),
        ("IMG_20261221_0007.jpg", ["2026:12:21 10:20:30"], (TAKEN, True)),
        ("card 2027-01-02/IMG_0001.JPG", ["2026:12:21 10:20:30"], (TAKEN, True)),
        ("20261221_102030.jpg", ["2026:12:21 10:20:31"], (TAKEN, True)),
        ("20261221_102030.jpg", ["2000:01:01 00:05:00"], (TAKEN, True)),
        ("20350101_102030.jpg", ["2026:12:21 10:20:30"], (TAKEN, True)),
        ("1797848430.jpg", ["2026:12:21 17:20:30"], (TAKEN, True)),
        ("20261221_172030.jpg", ["2026:12:21 17:20:30", "+07:00"], (TAKEN, True)),
        ("20261221_102030.jpg", ["2026:12:21 17:20:30"], (TAKEN, False)),
        ("20261221_102030.jpg", ["2026:11:01 10:20:30"], (TAKEN, False)),
        ("20261221_102030.jpg", ["2027:02:09 10:20:30"], (TAKEN, False)),
    ],
)
def test_exif_dates_a_picture_or_raises_doubt_about_its_name(path, exif, expected):
    assert dated(path, with_exif(*exif)) == expected


def test_a_prompt_arrival_settles_another_zone_in_exif_but_not_another_day():
    assert dated("20261221_102030.jpg", with_exif("2026:12:21 17:20:30"), TAKEN) == (TAKEN, True)
    assert "EXIF" in shot_of("20261221_102030.jpg", with_exif("2026:11:01 10:20:30"), TAKEN).time_doubt


@pytest.mark.parametrize(
    ("arrival", "taken", "sure"),
    [("2026-10-25T00:31:00", "00:30", True), ("2026-10-25T01:31:00", "01:30", True), (ARRIVAL, "01:30", False)],
)
def test_the_repeated_hour_is_settled_by_arrival_or_left_unsure(arrival, taken, sure):
    found = dated("20261025_023000.jpg", arrival=arrival, timezone="Europe/Amsterdam")
    assert found == (f"2026-10-25T{taken}:00", sure)


@pytest.mark.parametrize(
    ("time_format", "path", "expected"),
    [
        ("%d-%m-%Y_%H-%M-%S", "08-05-2026_10-20-30.jpg", "2026-05-08T10:20:30"),
        ("%m-%d-%Y_%H-%M-%S", "gate/cam1_08-05-2026_10-20-30_0007.jpg", "2026-08-05T10:20:30"),
        ("%d%m%y_%I%M%S%p", "211226_102030am.jpg", TAKEN),
        ("%d.%m.%y/*/*_%T", "21.12.26/pic_001/snap_10:20:30.jpg", TAKEN),
        ("%-m-%-d-%Y %-H.%M", "5-8-2026 9.05.jpg", "2026-05-08T09:05:00"),
        ("%F_%H-%M-%S%z", "2026-12-21_03-20-30-0700.jpg", TAKEN),
        ("IMG_%Y%m%d_%H%M", "IMG_20261221_0007.jpg", "2026-12-21T00:07:00"),
        ("%s_", "1797848430_0007.jpg", TAKEN),
        ("IMG_%Y%m%d", "IMG_20270104_0007.jpg", ARRIVAL),
        ("arrival", "IMG_20261221_0007.jpg", ARRIVAL),
    ],
)
def test_a_camera_may_state_its_time_format(time_format, path, expected):
    assert dated(path, time_format=time_format) == (expected, True)


def test_time_format_says_whether_the_name_or_exif_is_right():
    picture = with_exif("2026:11:01 10:20:30")
    assert dated("20261221_102030.jpg", picture, time_format="%Y%m%d_%H%M%S") == (TAKEN, True)
    assert dated("20261221_102030.jpg", picture, time_format="exif") == ("2026-11-01T10:20:30", True)
    assert dated("20261221_102030.jpg", time_format="exif") == (ARRIVAL, False)


@pytest.mark.parametrize("path", ["20261221_0007.jpg", "20261321_102030.jpg", "snapshot.jpg"])
def test_a_name_that_does_not_fit_the_time_format_is_unsure(path):
    assert "does not match" in shot_of(path, time_format="%Y%m%d_%H%M%S").time_doubt


@pytest.mark.parametrize("time_format", ["s3cr", "YYYY-MM-DD", "%H%M%S", "%Y%m%d_%Q", "%F %I%M", "%Y%M%d", "%F%", 5])
def test_a_wrong_time_format_is_refused_without_being_quoted(time_format):
    with pytest.raises(UserError, match="time_format") as error:
        shot_of("a.jpg", time_format=time_format)
    assert "s3cr" not in str(error.value)


@given(st.lists(st.sampled_from([*"-_./:T +²٣", "0", "00", "12", "31", "2026", "9999", "dec", "pm", "1504012345"])))
def test_no_name_raises_an_error(pieces):
    for time_format in (None, "%Y%m%d*%H"):
        assert shot_of("".join(pieces) + ".jpg", time_format=time_format).captured_at > 0


def test_doubt_reaches_the_log_health_and_check(site, broker):
    subscriber = broker.start().subscribe()
    site.configure(mqtt={"url": broker.url}).upload("08-05-2026_10-20-30.jpg", river_jpeg())
    assert "time_format" in site.once().stderr
    assert subscriber.wait("reading")[0]["time_sure"] is False
    assert "time_format" in json.dumps(subscriber.wait("health"))
    assert "time_format" in site.run("check").stdout


def test_check_doubts_only_what_the_daemon_doubts(site):
    site.upload("20261221_102030.jpg", with_exif("2000:01:01 00:05:00"))
    assert "time_format" not in site.run("check", ok=None).stdout


def test_an_epoch_that_also_reads_as_a_date_is_settled_by_its_arrival():
    assert dated("1801202712.jpg", arrival="2027-01-29T06:06:00") == ("2027-01-29T06:05:12", True)
    assert dated("1801202712.jpg", arrival="2027-02-10T00:00:00") == ("2027-01-29T06:05:12", False)


def test_a_serial_number_that_also_reads_as_a_date_gives_no_sure_time():
    assert dated("1601200600_0007.jpg")[1] is False
