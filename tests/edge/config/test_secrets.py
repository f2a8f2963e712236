"""A mistyped setting may hold a password, so it reaches no log, row, message or report."""

import pytest

from tests.support.servers import LOOPBACK, free_port

SECRET = "s3cr3t"
CLOSED = f"{LOOPBACK}:{free_port()}"

MISTYPED_CAMERAS = [
    {"source": f"{CLOSED}/snap.cgi?pwd={SECRET}"},
    {"source": f"camera/user=admin_password={SECRET}_channel=1.sdp"},
    {"source": f"/dev/video99?pwd={SECRET}"},
    {"source": f"http://{CLOSED}/", "username": "viewer", "password_file": SECRET},
    {"source": f"https://{CLOSED}/", "ca_file": SECRET},
]


def everything_shown(site, subscriber):
    results = [site.once(ok=None), site.run("check", ok=False), site.run("accept-view", "--camera", "c0", ok=False)]
    stored = [path.read_bytes().decode("latin-1") for path in site.data.glob("readings.db*")]
    return "".join([*(result.stdout + result.stderr for result in results), *stored, repr(subscriber.messages)])


def test_a_camera_that_is_mistyped_is_reported_without_its_settings(site, broker):
    subscriber = broker.start().subscribe()
    cameras = [{"name": f"c{n}", **camera} for n, camera in enumerate(MISTYPED_CAMERAS)]
    shown = everything_shown(site.configure(*cameras, mqtt={"url": broker.url}), subscriber)
    assert [reading["status"] for reading in subscriber.wait("reading", len(cameras))] == ["unreachable"] * len(cameras)
    assert "starts with rtsp://" in shown
    assert SECRET not in shown


@pytest.mark.parametrize(
    ("camera", "tables"),
    [
        ({"source": f"http://camera&pwd={SECRET}"}, {}),
        ({"source": f"rtsp://camera password={SECRET}"}, {}),
        ({"password_file": f"~{SECRET}"}, {}),
        ({}, {"model": f"https://models/river.model?token={SECRET}"}),
        ({}, {"model": f"models/river.model?token={SECRET}"}),
        ({}, {"mqtt": {"url": f"mqtt://{CLOSED}", "username": "box", "password_file": SECRET}}),
        ({}, {"dashboard": {"listen": 0, "password_file": SECRET}}),
    ],
)
def test_a_setting_that_is_refused_is_not_quoted(site, camera, tables):
    site.configure(camera, **tables)
    results = [site.run("check", ok=False), site.once(ok=None)]
    assert SECRET not in "".join(result.stdout + result.stderr for result in results)
