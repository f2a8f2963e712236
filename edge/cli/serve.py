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
    from edge.store.database import needs_upgrade
    from edge.store.store import Store
    from edge.web.box import BoxSource
    from edge.web.server import start

    watched, stop = WatchedConfig(config_path), threading.Event()
    config = watched.current()
    if needs_upgrade(config.data_dir):
        Store(config.data_dir, config.site, config.storage).close()
    stop_on_signals(stop)
    click.echo(f"The dashboard is at {start(BoxSource(watched), config.dashboard)}", err=True)
    stop.wait()
