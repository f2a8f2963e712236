import json
import subprocess
import sys
import time

import jinja2
import jsonschema
import numpy as np
import pytest

from edge.capture.decode import Frame
from edge.reading import format_time, parse_time
from edge.simulate import river
from tests.support.docs import snippet
from tests.support.servers import LOOPBACK, wait_for
from tests.support.site import GROUND, interceptor, river_jpeg


@pytest.fixture
def upload_fills(site):
    """Pictures two minutes apart. The first was taken 55 minutes ago."""
    start = time.time() - 3300

    def upload(fills, first=0):
        for n, fill in enumerate(fills, first):
            site.upload(f"{start + 120 * n:.0f}.jpg", river_jpeg(n % 100, fill))

    return upload


def test_alarms_outlast_wake_ups_and_an_outage_and_every_message_fits_its_schema(site, broker, upload_fills):
    site.configure({"full_at": 0.5, "ground_points": GROUND}, mqtt={"url": broker.url})
    upload_fills(np.linspace(0.1, 0.45, 14))
    site.once("--send-for", "0")
    subscriber = broker.start().subscribe()
    site.once()
    filling, [*_, last] = subscriber.wait("state")[-1], site.readings()
    assert (filling["verdict"], filling["alarms"]) == ("filling", ["full_soon"])
    hours = (parse_time(filling["full_eta"]) - parse_time(last["captured_at"])) / 3600
    assert hours == pytest.approx((0.5 - last["coverage"]) / filling["rate_per_hour"], rel=0.3)
    assert filling["full_eta_earliest"] < filling["full_eta"] < filling["full_eta_latest"]

    upload_fills(np.linspace(0.48, 0.72, 9), 14)
    site.once()
    upload_fills([0.01, 0.01, 0.01], -3)  # Late: they only fill in history.
    site.once()
    wait_for(lambda: len(subscriber.texts("status")) == 6)
    assert [subscriber.records("state")[-1][key] for key in ("verdict", "alarms", "full_eta")] == [
        "full",
        ["full"],
        None,
    ]
    upload_fills([0.05, 0.05], 23)
    site.once()
    events = subscriber.wait("event", 5)
    changes = [("full_soon", True), ("full", True), ("full_soon", False), ("full", False), ("emptied", True)]
    assert [(event["kind"], event["raised"]) for event in events] == changes
    times = {reading["id"]: reading["captured_at"] for reading in site.readings()}
    assert all(times[event["reading_id"]] == event["at"] for event in events)
    order = [topic.rpartition("/")[2] for topic, _ in subscriber.messages]
    assert order.index("event") < order.index("reading")

    schemas = json.loads(interceptor("schema").stdout)
    for leaf, (_, payload) in zip(order, subscriber.messages, strict=False):
        message = payload if leaf == "status" else json.loads(payload)
        jsonschema.validate(message, schemas[leaf])
        assert leaf == "status" or set(message) == set(schemas[leaf]["required"])
    assert set(order) == {"reading", "event", "state", "health", "status"}
    assert not jsonschema.Draft202012Validator(schemas["reading"]).is_valid(last | {"coverage": 1.5})
    jsonschema.validate({"from": 1, "to": 2}, schemas["resend"])


def test_a_folder_gone_silent_is_a_blind_camera_until_it_uploads_again(site, broker):
    subscriber = broker.start().subscribe()
    site.configure(mqtt={"url": broker.url})
    for n in range(2):
        site.upload(f"{n}.jpg", river_jpeg(n), age=2 * 86400 - 900 * n)
    site.once()
    site.once()
    site.once()
    assert subscriber.wait("state", 3)[-1]["verdict"] == "unknown"
    site.upload_lately(3)
    site.once()
    assert [(e["kind"], e["raised"]) for e in subscriber.wait("event", 2)] == [
        ("blind_camera", True),
        ("blind_camera", False),
    ]


def test_area_follows_a_fresh_water_level_and_is_null_without_one(site, broker):
    gauge = broker.start().subscribe()
    level = {"topic": "gauges/north", "camera_height": 5, "at_survey": 1.5, "max_age": "10m"}
    cameras = [{"ground_points": GROUND, "level": level}, {"name": "plain", "ground_points": GROUND}]
    site.configure(*cameras, mqtt={"url": broker.url})
    now = time.time()

    def share_of_plain_area(age):
        site.upload(f"{now - age:.0f}.jpg", river_jpeg(age), age=20)
        site.once()
        own, plain = (r for r in site.readings() if r["file"] == f"{now - age:.0f}.jpg")
        assert own["coverage"] == plain["coverage"] > 0
        return own["in_system_m2"] and own["in_system_m2"] / plain["in_system_m2"]

    gauge.publish("gauges/north", "2.5", retain=True).wait_for_publish()
    site.once()
    assert share_of_plain_area(30) is None  # Nobody knows how old that level is.
    gauge.publish("gauges/north", {"level": 2.5, "at": format_time(now)}, retain=True).wait_for_publish()
    site.once()
    assert 1 / share_of_plain_area(60) == pytest.approx(1.5625, rel=1e-3)
    assert share_of_plain_area(3000) is None


def test_home_assistant_reads_each_entity_and_takes_a_sleeping_box_for_alive(site, broker):
    subscriber = broker.start().subscribe()
    site.configure({"full_at": 0.2}, mqtt={"url": broker.url, "home_assistant": True}).upload_lately(8, 9)
    site.once()
    [config], [state] = subscriber.wait("config"), subscriber.wait("state")
    assert config["state_topic"] in dict(subscriber.messages)

    def rendered(entry, **values):
        return jinja2.Template(entry["value_template"], undefined=jinja2.StrictUndefined).render(**values)

    shown = {key: rendered(entry, value_json=state) for key, entry in config["components"].items()}
    assert float(shown["coverage"]) == pytest.approx(100 * state["coverage"], abs=0.01)
    assert [shown[key] for key in ("verdict", "full", "surge", "rate_per_hour")] == ["full", "ON", "OFF", "None"]
    alive = [rendered(config["availability"][0], value=text) for text in ("online", "sleeping", "stopped", "offline")]
    assert alive == ["online", "online", "offline", "offline"]
    assert config["components"]["verdict"]["expire_after"] == 3600
    assert len({entry["unique_id"] for entry in config["components"].values()}) == len(shown)


@pytest.mark.parametrize(("setting", "counts"), [(None, [0, 0]), ("events", [0, 1]), ("readings", [1, 2])])
def test_pictures_leave_only_by_opt_in_once_each_and_show_only_the_region(site, broker, setting, counts):
    subscriber = broker.start().subscribe()
    site.configure({"full_at": 0.2}, mqtt={"url": broker.url, "pictures": setting})
    for wake_ups, (number, count) in enumerate(zip((8, 9), counts, strict=True), 1):
        site.upload_lately(number)
        site.once()
        site.once()
        wait_for(lambda n=wake_ups: len(subscriber.texts("status")) == 4 * n)
        assert len(subscriber.texts("picture")) == count
    for text in subscriber.texts("picture"):
        picture = Frame.parse(text.encode("latin-1")).pixels().astype(int)
        assert picture.shape[1] / picture.shape[0] == pytest.approx(0.92 * 960 / (0.8 * 544), rel=0.02)
        assert (picture[:40, :30].max() < 10, (abs(picture - river.BANK).max(2) < 15).mean() < 0.002) == (True, True)


def test_the_documented_recipes_print_an_alarm(site, broker, tmp_path):
    broker.start()
    shell = snippet("subscribers.md", "mosquitto_sub").replace("broker.example", f"{LOOPBACK} -p {broker.port} -C 1")
    python = snippet("subscribers.md", "import paho").replace('"broker.example", 1883', f'"{LOOPBACK}", {broker.port}')
    outputs = [tmp_path / "shell", tmp_path / "python"]
    for command, path in zip((["sh", "-c", f"exec {shell}"], [sys.executable, "-uc", python]), outputs, strict=True):
        with path.open("w") as output:
            site.daemons.append(subprocess.Popen(command, stdout=output))
    wait_for(lambda: broker.log.read_text().count("/+/+/event") == 2)
    site.configure({"full_at": 0.2}, mqtt={"url": broker.url}).upload_lately(8, 9)
    site.once()
    wait_for(lambda: '"kind":"full"' in outputs[0].read_text() and "test/north: full raised" in outputs[1].read_text())


def test_a_new_full_at_reaches_subscribers_with_no_new_picture(site, broker):
    subscriber = broker.start().subscribe()
    site.configure({"full_at": 0.9}, mqtt={"url": broker.url}).upload_lately(8, 9)
    site.start()
    wait_for(lambda: [state for state in subscriber.records("state") if state["seq"] == 2])
    assert subscriber.records("state")[-1]["verdict"] == "clear"
    site.configure({"full_at": 0.2}, mqtt={"url": broker.url})
    assert subscriber.wait("event")[0]["kind"] == "full"
    wait_for(lambda: subscriber.records("state")[-1]["verdict"] == "full")


def test_a_running_box_takes_back_its_clear_when_the_reading_gets_too_old(site, broker):
    subscriber = broker.start().subscribe()
    site.configure({"full_at": 0.9}, mqtt={"url": broker.url}).start()
    wait_for(lambda: subscriber.texts("health"))
    site.upload("a.jpg", river_jpeg(), age=3600 - 6)
    [first, second] = subscriber.wait("state", 2)
    assert (first["verdict"], second["verdict"], second["overdue"]) == ("clear", "unknown", True)
    assert first["valid_until"] <= second["assessed_at"]
