"""A real box, Mosquitto and Home Assistant. The argument is the Python of Home Assistant's environment.

One thing is not as shipped: the entities expire after 30 s, not after an hour.
"""

import json
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from tests.support.servers import Mosquitto, free_port, wait_for
from tests.support.site import GROUND, Site, patched

BOX = patched("import edge.publish.retained as r; r._EXPIRY_STEP = 1; r.recent_for = lambda _: 30")
PREFIX = "test_north_"


def check(python, folder, cleanup):
    broker = Mosquitto(folder).start()
    cleanup.callback(broker.stop)
    site = cleanup.enter_context(closing(Site(folder / "site")))
    command = [python, Path(__file__).with_name("core.py"), folder, str(broker.open_port), str(free_port())]
    assistant = subprocess.Popen(command, stderr=cleanup.enter_context((folder / "log").open("w")))
    cleanup.callback(assistant.kill)

    def entities():
        assert assistant.poll() is None, (folder / "log").read_text()
        states = json.loads((folder / "states.json").read_text())
        return {name.partition(PREFIX)[2]: state for name, state in states.items() if PREFIX in name}

    def shows(what, **expected):
        with suppress(AssertionError):
            wait_for(lambda: expected.items() <= entities().items(), 45)
        assert expected.items() <= entities().items(), f"{what}: {entities()}\n{(folder / 'log').read_text()}"
        print(f"ok   {what}", flush=True)

    def coverage():
        return str(round(100 * site.readings()[-1]["coverage"], 2))

    wait_for(lambda: (folder / "states.json").exists() or assistant.poll() is not None, 600)
    site.configure({"full_at": 0.35, "ground_points": GROUND}, mqtt={"url": broker.url, "home_assistant": True})
    site.upload_lately(1)
    daemon = site.start(command=BOX)
    wait_for(site.readings)
    shows("the entities appear", verdict="clear", status="ok", coverage=coverage(), full="off", rate="unknown")
    assert len(entities()) == 14, entities()
    site.upload_lately(18, 19)
    wait_for(lambda: len(site.readings()) == 3)
    shows("they follow a reading", verdict="full", coverage=coverage(), full="on")
    daemon.kill()
    shows("a box that dies is unavailable", **dict.fromkeys(entities(), "unavailable"))
    site.upload_lately(17)
    assert site.start("--once", command=BOX).wait() == 0
    shows("a box that sleeps is available", verdict="full")
    shows("a box that never wakes again is unavailable", **dict.fromkeys(entities(), "unavailable"))
    complaints = [line for line in (folder / "log").read_text().splitlines() if "mqtt" in line or "template" in line]
    assert not complaints, complaints
    print("ok   Home Assistant has no complaint about MQTT or a template")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        check(sys.argv[1], Path(scratch), stack)
