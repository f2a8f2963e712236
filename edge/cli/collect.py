"""`interceptor collect`."""

import threading

import click

from edge.cli.process import stop_on_signals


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
def collect(
    broker: str,
    database: str,
    listen: str,
    dashboard_password_file: str | None,
    worker: str | None,
    **login: str | None,
) -> None:
    """Store every site's messages in one database, and serve its dashboard."""
    from edge.config.schema import DashboardConfig, MqttConfig
    from edge.config.section import validate
    from edge.fleet.collector import Collector
    from edge.fleet.database import open_database
    from edge.fleet.source import FleetSource
    from edge.web.server import start_beside

    mqtt = validate(MqttConfig, {"url": broker, **{key: value for key, value in login.items() if value}})
    dashboard = validate(DashboardConfig, {"listen": listen, "password_file": dashboard_password_file})
    engine, name = open_database(database)
    collector, stop = Collector(mqtt, engine, name, worker), threading.Event()
    if dashboard.listen:
        start_beside(FleetSource(engine, lambda: collector.trouble), dashboard)
    stop_on_signals(stop)
    collector.run(stop)
