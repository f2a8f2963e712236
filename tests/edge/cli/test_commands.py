import csv
import io
import json
import subprocess

import av
import pytest

from edge.capture.decode import encode_jpeg
from edge.simulate.river import BANK, draw_river
from tests.support.servers import LOOPBACK, USER
from tests.support.site import BASE_INSTALL, interceptor, river_jpeg, without


def test_the_demo_needs_no_torch_and_says_that_it_is_simulated():
    result = subprocess.run([*BASE_INSTALL, "demo", "--frames", "3"], capture_output=True, text=True)
    readings = [json.loads(line.split(" ", 1)[1]) for line in result.stdout.splitlines() if "/reading " in line]
    assert (result.returncode, "SIMULATED" in result.stderr) == (0, True), result.stderr
    assert [reading["status"] for reading in readings] == ["ok"] * 3
    assert readings[0]["seq"] > 500  # It has a history.
    assert readings[0]["coverage"] < readings[2]["coverage"]


@pytest.mark.parametrize(
    ("arguments", "extra"), [(["export", "a.pt", "-o", "b"], "[export]"), (["bench", "speed", "."], "[bench]")]
)
def test_a_missing_extra_names_the_install_line(arguments, extra):
    result = subprocess.run([*without("torch", "onnx", "pycocotools"), *arguments], capture_output=True, text=True)
    assert (result.returncode, f'pip install ".{extra}"' in result.stderr) == (1, True)


def test_init_writes_a_config_that_runs_and_overwrites_nothing(tmp_path):
    interceptor("init", cwd=tmp_path)
    assert "already exists" in interceptor("init", cwd=tmp_path, ok=False).stderr
    assert "warn north model: unconfigured" in interceptor("check", cwd=tmp_path).stdout


def test_check_passes_a_good_site_and_saves_an_overlay(site, broker):
    site.configure(mqtt={"url": broker.start().url}).upload_river(1)
    output = site.run("check").stdout
    assert "round trip" in output
    assert "recognises" not in output
    assert (site.data / "check/north.jpg").exists()


def test_check_fails_for_a_model_that_does_not_know_the_water(site):
    strange = draw_river(0, 0)
    strange[150:400] = strange[150:400] // 8 + BANK
    site.upload("a.jpg", encode_jpeg(strange))
    assert "recognises only" in site.run("check", ok=False).stdout


def test_check_names_every_fix_at_once(site, broker, camera):
    url = f"mqtt://{USER}:s3cr-wrong@{LOOPBACK}:{broker.start(login=True).port}"
    site.configure({"source": f"{camera.url}/digest"}, model="gone.model", mqtt={"url": url})
    output = site.run("check", ok=False).stdout
    assert [line.split(":")[0] for line in output.splitlines() if "FAIL" in line] == [
        "FAIL north model",
        "FAIL north camera",
        "FAIL broker",
    ]
    assert "s3cr" not in output


def test_check_finds_a_denying_acl(site, broker):
    site.configure(mqtt={"url": broker.start(acl="topic read #").url})
    assert "ACL" in site.run("check", ok=False).stdout


def test_analyze_reads_video_in_order_with_overlays(site, tmp_path):
    with av.open(tmp_path / "20260301_080000.mp4", "w") as video:
        stream = video.add_stream("libx264", rate=2, width=960, height=544, options={"crf": "12"})
        for number in range(6):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(draw_river(0.1 + number / 8, number))))
        video.mux(stream.encode())
    assert len(site.analyze(tmp_path / "20260301_080000.mp4")) == 6
    readings = site.analyze("--every", "1s", "--overlays", tmp_path / "out", tmp_path / "20260301_080000.mp4")
    assert [reading["captured_at"][11:19] for reading in readings] == ["08:00:00", "08:00:01", "08:00:02"]
    assert readings[0]["coverage"] < readings[1]["coverage"] < readings[2]["coverage"]
    assert len(list((tmp_path / "out").iterdir())) == 3


def test_analyze_names_what_it_cannot_read(site):
    assert "no pictures" in site.run("analyze", site.uploads, ok=False).stderr
    assert "bad.mp4" in site.run("analyze", site.upload("bad.mp4", b"junk"), ok=False).stderr
    assert "--camera" in site.configure({}, {"name": "south"}).run("analyze", site.uploads, ok=False).stderr


def test_readings_come_oldest_first_and_text_stays_text(site):
    site.upload("=cmd() 20260102_000000.jpg", river_jpeg(1))
    site.once()
    site.upload("20260101_000000.jpg", river_jpeg(2))
    site.once()
    lines = site.run("readings", "--format", "jsonl").stdout.splitlines()
    assert [json.loads(line) for line in lines] == site.readings()[::-1]
    [row] = csv.DictReader(io.StringIO(site.run("readings", "--format", "csv", "--since", "2026-01-02").stdout))
    assert (row["seq"], row["file"][:2], row["in_system_m2"]) == ("1", "'=", "")
    assert len(site.run("readings").stdout.splitlines()) == 3
    assert "2027-01-31" in site.run("readings", "--since", "yesterday", ok=False).stderr
