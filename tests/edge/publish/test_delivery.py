"""The real daemon against a real Mosquitto."""

import json
import signal
from datetime import UTC, datetime

import pytest
import trustme

from edge.reading import Reading, format_time
from edge.store.store import Store
from tests.support.servers import ENCODED_PASSWORD, LOOPBACK, USER, wait_for
from tests.support.site import river_jpeg

ALL_BUT_NORTH = "topic readwrite #\ntopic deny interceptor/test/north/reading"


def fill_outbox(site, count, detail=lambda n: "the lens cap is on"):
    config = site.load()
    store = Store(config.data_dir, config.site, config.storage)
    for n in range(count):
        when = format_time(1_750_000_000 + n)
        store.add(
            Reading(
                id=f"r{n}",
                site="test",
                camera="north",
                captured_at=when,
                time_sure=True,
                status="dark",
                detail=detail(n),
            )
        )
    store.close()


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_a_subscriber_gets_the_very_readings_that_are_stored(site, broker, protocol):
    subscriber = broker.start().subscribe()
    site.upload_river(1, 2, 3)
    site.upload("1750009999.jpg", river_jpeg()[:5000], age=700)
    site.configure(mqtt={"url": broker.url, "protocol": protocol}).once()
    stored = site.readings()
    assert subscriber.wait("reading", 4) == stored
    assert [reading["status"] for reading in stored] == ["ok", "ok", "ok", "corrupt"]

    latecomer = broker.subscribe()
    [state], [health] = latecomer.wait("state"), latecomer.wait("health")
    assert (state["status"], state["coverage"], state["coverage_at"]) == (
        "corrupt",
        stored[2]["coverage"],
        stored[2]["captured_at"],
    )
    assert (health["backlog"], health["device"]) == (0, "cpu")
    assert (wait_for(lambda: latecomer.texts("status")), latecomer.texts("reading")) == (["sleeping"], [])


def test_nothing_is_lost_to_no_broker_a_kill_or_a_denial(site, broker):
    site.configure({}, {"name": "south"}, mqtt={"url": broker.url}).upload_river(1, 2, 3)
    daemon = site.start()
    wait_for(lambda: len(site.readings()) >= 2)
    daemon.kill()
    daemon.wait()
    site.upload_river(4, 5)

    subscriber = broker.start(acl=ALL_BUT_NORTH).subscribe()
    site.start()
    south = subscriber.wait("south/reading", 5)
    wait_for(lambda: subscriber.warned("denies interceptor/test/north/reading") and site.backlog() == 5)
    assert subscriber.texts("north/reading") == []

    site.daemons[-1].send_signal(signal.SIGSTOP)  # So that the subscriber is there first.
    subscriber = broker.start().subscribe()
    site.daemons[-1].send_signal(signal.SIGCONT)
    assert subscriber.wait("north/reading", 5) + south == site.readings()
    assert [reading["seq"] for reading in site.readings()] == [1, 2, 3, 4, 5] * 2
    wait_for(lambda: site.backlog() == 0)


def test_a_broker_that_hangs_up_on_a_denied_topic_still_gets_the_others(site, broker):
    # With no queue, Mosquitto drops the connection after each denial, as some cloud brokers do.
    subscriber = broker.start("max_queued_messages 0", acl=ALL_BUT_NORTH).subscribe()
    site.configure({}, {"name": "south"}, mqtt={"url": broker.url}).upload_river(1, 2, 3)
    site.once("--send-for", "3")
    assert ({reading["seq"] for reading in subscriber.records("south/reading")}, site.backlog()) == ({1, 2, 3}, 3)


@pytest.mark.parametrize(("how", "status"), [(signal.SIGTERM, "stopped"), (signal.SIGKILL, "offline")])
def test_a_clean_stop_is_told_from_a_crash(site, broker, how, status):
    subscriber = broker.start().subscribe()
    daemon = site.configure(mqtt={"url": broker.url}).start()
    wait_for(lambda: subscriber.texts("status") == ["online"])
    daemon.send_signal(how)
    assert daemon.wait(10) == (0 if how == signal.SIGTERM else -how)
    wait_for(lambda: subscriber.texts("status") == ["online", status])


def test_state_goes_ahead_of_a_backlog_which_keeps_its_order(site, broker):
    subscriber = broker.start().subscribe()
    fill_outbox(site, 700)
    site.configure(mqtt={"url": broker.url}).once()
    assert [reading["seq"] for reading in subscriber.wait("reading", 700)] == list(range(1, 701))
    leaves = [topic.rpartition("/")[2] for topic, _ in subscriber.messages]
    assert (leaves.count("state"), leaves.index("state") < leaves.index("reading")) == (1, True)


def test_a_late_upload_only_fills_in_history(site, broker):
    subscriber = broker.start().subscribe()
    site.configure(mqtt={"url": broker.url})
    for number in (9, 2):
        site.upload_river(number)
        site.once()
    newest, _ = subscriber.wait("reading", 2)
    assert subscriber.records("state")[-1]["coverage"] == newest["coverage"]


def test_readings_that_wait_go_out_under_the_names_that_they_were_measured_with(site, broker):
    site.upload_river(1)
    site.once()
    subscriber = broker.start().subscribe()
    site.configure({"name": "south", "source": "new"}, mqtt={"url": broker.url})
    site.config.write_text(site.config.read_text().replace('"test"', '"renamed"', 1))
    site.once()
    subscriber.wait("reading", 2)
    topics = {topic: json.loads(text) for topic, text in subscriber.messages if topic.endswith("/reading")}
    assert {topic: (reading["site"], reading["seq"]) for topic, reading in topics.items()} == {
        "interceptor/test/north/reading": ("test", 1),
        "interceptor/renamed/south/reading": ("renamed", 1),
    }


def test_a_resend_request_waits_for_a_sleeping_box(site, broker):
    subscriber = broker.start().subscribe()
    fill_outbox(site, 6)
    site.configure(mqtt={"url": broker.url}).once()
    first = subscriber.wait("reading", 6)
    for request in ("junk", '{"from": "1"}', json.dumps({"box": "other", "from": 1, "to": 9}), '{"from": 2, "to": 3}'):
        subscriber.client.publish("interceptor/test/north/resend", request, qos=1).wait_for_publish()
    site.once()
    assert subscriber.wait("reading", 8)[6:] == first[1:3]


@pytest.mark.parametrize(
    ("setting", "protocol"),
    [("max_packet_size 900", "5"), ("message_size_limit 900", "5"), ("max_packet_size 900", "3.1.1")],
)
def test_an_oversized_message_is_set_aside_and_blocks_nothing(site, broker, setting, protocol):
    subscriber = broker.start(setting).subscribe()
    fill_outbox(site, 5, lambda n: "x" * (2000 if n == 2 else 1))
    site.configure(mqtt={"url": broker.url, "protocol": protocol}).once()
    wait_for(lambda: subscriber.warned("too large"))
    assert ({reading["seq"] for reading in subscriber.records("reading")}, site.backlog()) == ({1, 2, 4, 5}, 1)
    subscriber = broker.start().subscribe()
    site.once()
    assert [reading["seq"] for reading in subscriber.wait("reading")] == [3]


def certificates(site, **validity):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(site.folder / "ca.pem")
    for name in ("server", "client"):
        pair = authority.issue_cert(LOOPBACK, **validity).private_key_and_cert_chain_pem
        pair.write_to_path(site.folder / f"{name}.pem")
    return [f"cafile {site.folder}/ca.pem", *(f"{key} {site.folder}/server.pem" for key in ("certfile", "keyfile"))]


@pytest.mark.parametrize(
    ("scheme", "settings", "keys"),
    [
        ("mqtts", [], {}),
        ("mqtts", ["require_certificate true"], {"cert_file": "client.pem", "key_file": "client.pem"}),
        ("wss", ["protocol websockets", "socket_domain ipv4"], {}),
    ],
    ids=["tls", "mutual tls", "websockets"],
)
def test_secure_transports(site, broker, scheme, settings, keys):
    subscriber = broker.start(*certificates(site), *settings, login=True).subscribe()
    url = f"{scheme}://{USER}:{ENCODED_PASSWORD}@{LOOPBACK}:{broker.port}"
    site.configure(mqtt={"url": url, "ca_file": "ca.pem", "topic_prefix": "rivers/eu", **keys}).upload_river(1)
    assert "s3cr" not in site.once().stderr
    assert subscriber.wait("reading") == site.readings()
    assert all(topic.startswith("rivers/eu/test/") for topic, _ in subscriber.messages)


@pytest.mark.parametrize("expired", [False, True], ids=["unknown authority", "expired"])
def test_tls_verifies_by_default(site, broker, expired):
    broker.start(*certificates(site, not_after=datetime(2020 if expired else 2099, 1, 1, tzinfo=UTC)))
    site.configure(mqtt={"url": f"mqtts://{LOOPBACK}:{broker.port}", "ca_file": "ca.pem" if expired else None})
    site.upload_river(1)
    assert "not trusted" in site.once("--send-for", "1").stderr
    assert site.backlog() == 1
