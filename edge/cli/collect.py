"""`interceptor collect`."""

import threading
from pathlib import Path

import click

from edge.cli.options import FILE
from edge.cli.process import stop_on_signals
from edge.errors import UserError


@click.command()
@click.option("--broker", required=True, metavar="URL", help="mqtt://, mqtts://, ws:// or wss://.")
@click.option("--database", required=True, metavar="URL", help="sqlite:///FILE or postgresql://USER@HOST/NAME.")
@click.option("--username", help="For the broker.")
@click.option("--password-file", metavar="FILE", help="For the broker.")
@click.option("--ca-file", metavar="FILE", help="For a broker with a private CA.")
@click.option("--cert-file", metavar="FILE", help="For mutual TLS.")
@click.option("--key-file", metavar="FILE", help="For mutual TLS.")
@click.option("--client-id", help="For a broker whose policy names it. A worker adds -NAME.")
@click.option("--topic-prefix", help="Default: interceptor.")
@click.option("--listen", default="127.0.0.1:8081", show_default=True, help="The dashboard's address, or off.")
@click.option("--dashboard-password-file", metavar="FILE", help="Needed for any address but loopback.")
@click.option("--worker", metavar="NAME", help="Share the load with other named collectors on this database.")
@click.option("--notify", type=FILE, help="A TOML file of [[notify]] tables. Give it to one worker only.")
def collect(
    broker: str,
    database: str,
    listen: str,
    dashboard_password_file: str | None,
    worker: str | None,
    notify: Path | None,
    **login: str | None,
) -> None:
    """Store every site's messages in one database, and serve its dashboard."""
    from edge.config.schema import DashboardConfig, MqttConfig
    from edge.config.section import load_file, validate
    from edge.config.targets import TargetFile
    from edge.fleet.collector import Collector
    from edge.fleet.database import open_database
    from edge.fleet.messages import start_messengers
    from edge.fleet.source import FleetSource
    from edge.web.server import start_beside

    mqtt = validate(MqttConfig, {"url": broker, **{key: value for key, value in login.items() if value}})
    dashboard = validate(DashboardConfig, {"listen": listen, "password_file": dashboard_password_file})
    targets = load_file(TargetFile, notify).notify if notify else ()
    if notify and not targets:
        raise UserError(f"{notify} has no [[notify]] table")
    engine, name = open_database(database)
    collector, stop = Collector(mqtt, engine, name, worker), threading.Event()

    def notes() -> list[str]:
        trouble = (
            collector.trouble and f"The collector is not collecting, so all of this grows old: {collector.trouble}"
        )
        return list(filter(None, [trouble, *(messenger.warning for messenger in messengers)]))

    source = FleetSource(engine, notes)
    messengers = start_messengers(targets, engine, source, lambda: not collector.trouble, stop) if targets else []
    if dashboard.listen:
        start_beside(source, dashboard)
    stop_on_signals(stop)
    collector.run(stop)
