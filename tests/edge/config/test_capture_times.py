from datetime import datetime

import pytest

from edge.config.capture_times import next_capture


@pytest.mark.parametrize(
    ("camera", "now", "due"),
    [
        ({"every": "15m"}, "2027-01-04T10:07:31+00:00", "2027-01-04T10:15:00+00:00"),
        ({"every": "15m"}, "2027-01-04T10:15:00+00:00", "2027-01-04T10:30:00+00:00"),
        ({"every": "1h", "timezone": "Asia/Kolkata"}, "2027-01-04T10:07:00+05:30", "2027-01-04T11:00:00+05:30"),
        ({"every": "1h", "active_hours": "06:00-19:00"}, "2027-01-04T19:00:01+00:00", "2027-01-05T06:00:00+00:00"),
        ({"every": "1h", "active_hours": "22:00-02:00"}, "2027-01-04T23:30:00+00:00", "2027-01-05T00:00:00+00:00"),
        ({"every": "1d", "active_hours": "09:00-10:00"}, "2027-01-04T03:00:00+00:00", "2027-01-04T09:00:00+00:00"),
        ({"every": "15m", "timezone": "Europe/Amsterdam"}, "2027-10-31T02:50:00+02:00", "2027-10-31T02:00:00+01:00"),
        ({"every": "6h", "timezone": "Europe/Amsterdam"}, "2027-03-28T00:10:00+01:00", "2027-03-28T06:00:00+02:00"),
    ],
)
def test_captures_follow_the_cameras_own_clock(site, camera, now, due):
    camera = site.configure(camera).load().cameras[0]
    assert next_capture(camera, datetime.fromisoformat(now).timestamp()) == datetime.fromisoformat(due).timestamp()
