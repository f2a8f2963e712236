"""A real collector, and the messages of simulated sites."""

import subprocess
import time

from sqlalchemy import create_engine, exc, text

from edge.assess.state import State
from edge.reading import Reading, format_time
from tests.support.servers import wait_for
from tests.support.site import COMMAND, dashboard_in


class Fleet:
    def __init__(self, folder, broker_url, database):
        self.log, self._arguments = folder / "collector.log", ["--broker", broker_url, "--database", database]
        self._engine = create_engine(database.replace("postgresql:", "postgresql+psycopg:"), pool_pre_ping=True)
        self.processes = []

    def start(self, *arguments, command=COMMAND):
        with self.log.open("w") as log:
            command = [*command, "collect", *self._arguments, "--listen", "0", *map(str, arguments)]
            self.processes.append(subprocess.Popen(command, stderr=log))
        wait_for(lambda: "collecting from" in self.log.read_text())
        self.url = dashboard_in(self.log)
        return self

    def rows(self, query):
        with self._engine.connect() as db:
            return [tuple(row) for row in db.execute(text(query))]

    def execute(self, statements):
        with self._engine.begin() as db:
            db.exec_driver_sql(statements)

    def count(self, table="readings"):
        try:
            return self.rows(f"SELECT count(*) FROM {table}")[0][0]
        except exc.DBAPIError:
            return 0

    def kill(self):
        while self.processes:
            self.processes[-1].kill()
            self.processes.pop().wait()

    def close(self):
        self.kill()
        self._engine.dispose()


def reading(site, seq, box="box", at=None, **fields):
    record = Reading(
        id=f"{site}-{box}-{seq}",
        seq=seq,
        site=site,
        camera="north",
        box=box,
        captured_at=format_time(at or 1_790_000_000 + 900 * seq),
        time_sure=True,
        status="ok",
        coverage=seq % 100 / 100,
        in_system_px=2500 * (seq % 100),
        out_system_px=120,
        width=2560,
        height=1920,
        barrier_visible=0.9,
        model="dense-0123456789ab",
        variant="int8",
        geometry="0123456789ab",
        device="cpu",
    )
    return f"interceptor/{site}/north/reading", vars(record) | fields


def state(site, verdict="clear", age=60, **fields):
    at = time.time() - age
    times = {"status_at": format_time(at), "coverage_at": format_time(at), "next_expected_at": format_time(at + 900)}
    record = State(
        site=site, camera="north", status="ok", coverage=0.3, full_at=0.6, fill=0.5, verdict=verdict, **times
    )
    return f"interceptor/{site}/north/state", vars(record) | fields
