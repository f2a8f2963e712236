"""`interceptor run`."""

import threading
from pathlib import Path

import click

from edge.cli.options import config_option, seconds
from edge.cli.process import leave, starting_up, stop_on_signals


@click.command()
@config_option
@click.option("--once", is_flag=True, help="Measure each camera, deliver, and exit: for a box that sleeps.")
@click.option("--send-for", type=seconds, default="15s", show_default=True, help="With --once: time to deliver.")
@click.option(
    "--wait-for-link", type=seconds, default="0s", show_default=True, help="With --once: time to connect first."
)
def run(config_path: Path, once: bool, send_for: float, wait_for_link: float) -> None:
    """Capture, measure, store and publish, on each camera's schedule."""
    with starting_up():
        from edge.config.reloading import WatchedConfig
        from edge.daemon.head_start import HeadStart

        watched, stop = WatchedConfig(config_path), threading.Event()
        config = watched.current()
        head_start = HeadStart(config)
        from edge.daemon.daemon import Daemon

        daemon = Daemon(watched, stop, head_start)
    stop_on_signals(stop)  # Until now nothing was under way, and a signal could simply end the process.
    if not once:
        if (dashboard := config.dashboard).listen:
            from edge.web.box import BoxSource
            from edge.web.server import start_beside

            start_beside(BoxSource(watched, daemon.health, daemon.held), dashboard)
        daemon.run()
    elif not daemon.run_once(wait_for_link, send_for):
        click.echo("Error: not everything was stored; uploads stay where they are", err=True)
        leave(1)
    leave(0)
