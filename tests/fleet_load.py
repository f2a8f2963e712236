"""Many simulated sites into a real collector on PostgreSQL: its speed on a backlog, and then two kills midway."""

import argparse
import tempfile
import time
from contextlib import closing
from pathlib import Path

import httpx2
from paho.mqtt import client as paho

from tests.support.fleet import Fleet, reading, state
from tests.support.servers import LOOPBACK, Mosquitto, Postgres, Subscriber, wait_for


def queue_backlog(broker, sites, seqs):
    """The collector is away, so the broker keeps these for its session."""
    publisher = Subscriber(broker.open_port, listen=False)
    for seq in seqs:
        for site in sites:
            sent = publisher.publish(*reading(site, seq))
            assert sent.rc == paho.MQTT_ERR_SUCCESS
        sent.wait_for_publish()
    for site in sites:
        publisher.publish(f"interceptor/{site}/status", "sleeping", retain=True)
        sent = publisher.publish(*state(site, box="box", seq=seqs[-1]), retain=True)
    sent.wait_for_publish()
    publisher.close()


def load(folder, postgres, site_count, each):
    """Returns readings a second, the overview's milliseconds and bytes, and the readings that are missing."""
    sites, broker = [f"site{n:04}" for n in range(site_count)], Mosquitto(folder).start()
    total = site_count * each
    try:
        with closing(Fleet(folder, f"mqtt://{LOOPBACK}:{broker.open_port}", postgres.new_database())) as fleet:
            fleet.start().kill()
            queue_backlog(broker, sites, range(1, each + 1))
            started = time.perf_counter()
            fleet.start()
            wait_for(lambda: time.sleep(0.1) or fleet.count() == total, 300)
            rate = total / (time.perf_counter() - started)

            fleet.kill()
            queue_backlog(broker, sites, range(each + 1, 2 * each + 1))
            for share, blow in ((1.1, fleet.kill), (1.4, postgres.kill)):
                fleet.start()
                wait_for(lambda share=share: fleet.count() > share * total, 300)
                blow()
            postgres.start()
            assert fleet.count() < 2 * total, "the kills came too late to prove anything"
            wait_for(lambda: fleet.count() == 2 * total and fleet.count("latest") == 2 * site_count, 300)
            stored = set(fleet.rows("SELECT site, seq FROM readings"))
            missing = sum((site, seq) not in stored for site in sites for seq in range(1, 2 * each + 1))
            pages = sorted((httpx2.get(fleet.url) for _ in range(5)), key=lambda page: page.elapsed)
            assert f"All {site_count}<" in pages[2].text
            return rate, 1000 * pages[2].elapsed.total_seconds(), len(pages[2].content), missing
    finally:
        broker.stop()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", type=int, default=1000)
    parser.add_argument("--readings", type=int, default=96, help="For each site, in each of the two backlogs.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, closing(Postgres()) as server:
        rate, milliseconds, size, missing = load(Path(scratch), server, options.sites, options.readings)
    print(f"SIMULATED: {options.sites} sites. A backlog of {options.sites * options.readings}: {rate:.0f} a second")
    print(f"The overview: {milliseconds:.0f} ms, {size / 1000:.0f} KB. Missing after the kills: {missing}")
