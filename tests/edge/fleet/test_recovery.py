"""Whatever the broker drops, the collector ends up with."""

import json
import signal
from contextlib import closing

import pytest

from tests.support.fleet import Fleet, reading, state
from tests.support.servers import wait_for
from tests.support.site import patched


@pytest.fixture
def fleet(tmp_path, broker):
    with closing(Fleet(tmp_path, broker.url, f"sqlite:///{tmp_path}/fleet.db")) as fleet:
        yield fleet


def test_missed_events_are_asked_for_again_and_call_nobody_twice(site, broker, fleet):
    pager = broker.start().subscribe()
    site.configure({"full_at": 0.2}, mqtt={"url": broker.url}).upload_lately(8, 9)
    site.start()
    [event] = pager.wait("event")
    fleet.start()
    wait_for(lambda: fleet.count("events"))
    assert fleet.rows("SELECT id, kind, seq FROM events") == [(event["id"], "full", 1)]
    assert pager.records("event") == pager.records("past_event") == [event]


def test_readings_of_an_earlier_box_and_of_a_removed_camera_are_asked_for(site, broker, fleet):
    broker.start()
    site.configure(mqtt={"url": broker.url}).upload_river(1, 2)
    site.once()
    (site.data / "high-water").write_text("99")  # As when a backup is restored.
    site.upload_river(3)
    site.once()
    assert len({reading["box"] for reading in site.readings()}) == 2
    subscriber = broker.start().subscribe()  # It has forgotten every retained state.
    (site.folder / "new").mkdir()
    site.configure({"name": "south", "source": "new"}, mqtt={"url": broker.url}).start()
    assert len(subscriber.wait("ended")[0]["counts"]) == 2
    fleet.start()
    wait_for(lambda: fleet.count() == 3)


@pytest.mark.parametrize(("before", "after"), [([], ["--worker", "one"]), (["--worker", "one"], [])])
def test_what_waits_in_the_session_of_another_worker_name_is_taken(broker, fleet, before, after):
    box = broker.start().subscribe()
    fleet.start(*before)
    wait_for(lambda: fleet.rows("SELECT 1 FROM sessions WHERE used_at > 0") and "/ended" in broker.log.read_text())
    fleet.kill()
    fleet.execute("UPDATE sessions SET used_at = used_at - 60")
    for seq in range(1, 6):
        box.publish(*reading("a", seq)).wait_for_publish()
    fleet.start(*after)
    wait_for(lambda: fleet.count() == 5 and fleet.count("sessions") == 1)


def test_the_last_readings_that_a_3_1_1_acl_dropped_come_once_it_is_fixed(site, broker, fleet):
    broker.start(acl="topic read #\ntopic write interceptor/+/+/resend")
    fleet.start()
    site.configure(mqtt={"url": broker.url, "protocol": "3.1.1"}).upload_lately(1, 2)
    site.start(command=patched("import edge.publish.delivery as d; d.FIRST_REPEAT_SECONDS = 1"))
    wait_for(lambda: len(site.readings()) == 2 and site.backlog() == 0)
    assert fleet.count() == 0
    (broker.folder / "acl").write_text("topic readwrite #\n")
    broker.process.send_signal(signal.SIGHUP)
    wait_for(lambda: fleet.count() == 2)


def test_a_sleeping_box_gets_its_request_from_a_broker_that_keeps_no_session(site, broker, fleet):
    watcher = broker.start().subscribe()
    site.configure(mqtt={"url": broker.url, "client_id": "thing-7"}).upload_river(1, 2)
    site.once()
    fleet.start("--client-id", "fleet-1")
    watcher.wait("resend")
    watcher.end_session("thing-7")
    site.once()
    wait_for(lambda: fleet.count() == 2)
    assert {"thing-7", "fleet-1"} <= set(broker.log.read_text().split())


def test_retained_states_are_fetched_by_name_where_a_wildcard_gets_none(broker, fleet):
    no_retained_for_wildcards = """
import paho.mqtt.client as paho
real = paho.Client.subscribe
paho.Client.subscribe = lambda client, topic, qos: real(
    client, topic, options=paho.SubscribeOptions(qos, retainHandling=2 * ("+" in topic))
)"""
    box = broker.start().subscribe()
    fleet.start(command=patched(no_retained_for_wildcards))
    box.publish(*state("a"), retain=True)
    wait_for(lambda: fleet.count("latest"))
    fleet.kill()
    box.publish(*state("a", "full"), retain=True).wait_for_publish()
    fleet.start(command=patched(no_retained_for_wildcards))
    wait_for(lambda: json.loads(fleet.rows("SELECT payload FROM latest")[0][0])["verdict"] == "full")


def test_the_collector_keeps_within_the_brokers_receive_maximum(broker, fleet):
    strict = """
import os, edge.publish.connection as c
real = c.MqttConnection.publish
c.MqttConnection.publish = lambda self, *message: os._exit(1) if len(self._owed) >= 3 else real(self, *message)"""
    box = broker.start("max_inflight_messages 3").subscribe()
    for n in range(30):
        box.publish(*state(f"site{n}", box="box", seq=5), retain=True).wait_for_publish()
    fleet.start(command=patched(strict))
    assert len(box.wait("resend", 30)) == 30


def test_a_message_that_breaks_the_code_itself_is_set_aside(broker, fleet):
    fragile = """
import edge.fleet.stream as s
real = s.Stream.hear
s.Stream.hear = lambda self, seq, *rest, **options: 1 / (seq - 7) and real(self, seq, *rest, **options)"""
    box = broker.start().subscribe()
    fleet.start(command=patched(fragile))
    wait_for(lambda: "/ended" in broker.log.read_text())
    for seq in range(1, 11):
        box.publish(*reading("a", seq))
    wait_for(lambda: (fleet.count(), fleet.count("set_aside")) == (9, 1))
