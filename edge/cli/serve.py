"""`interceptor serve`."""

import threading
from pathlib import Path

import click

from edge.cli.options import config_option
from edge.cli.process import stop_on_signals


@click.command()
@config_option
def serve(config_path: Path) -> None:
    """Serve the dashboard and the region editor, without the daemon."""
    from edge.config.reloading import WatchedConfig
    from edge.web.box import BoxSource
    from edge.web.server import start

    source, stop = BoxSource.upgraded(WatchedConfig(config_path)), threading.Event()
    stop_on_signals(stop)
    click.echo(f"The dashboard is at {start(source, source.watched.current().dashboard)}", err=True)
    stop.wait()
