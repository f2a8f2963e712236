"""`interceptor run`."""

import os
import signal
import sys
import threading
from pathlib import Path
from typing import NoReturn

import click

from edge.cli.options import config_option, seconds


@click.command()
@config_option
@click.option("--once", is_flag=True, help="Measure each camera, deliver, and exit: for a box that sleeps.")
@click.option("--send-for", type=seconds, default="15s", show_default=True, help="With --once: time to deliver.")
@click.option(
    "--wait-for-link", type=seconds, default="0s", show_default=True, help="With --once: time to connect first."
)
def run(config_path: Path, once: bool, send_for: float, wait_for_link: float) -> None:
    """Capture, measure, store and publish, on each camera's schedule."""
    from edge.config import load_config
    from edge.daemon import Daemon

    stop = threading.Event()
    daemon = Daemon(load_config(config_path), stop)
    stop_on_signals(stop)  # Until now nothing was under way, and a signal could simply end the process.
    if not once:
        daemon.run()
    elif not daemon.run_once(wait_for_link, send_for):
        click.echo("Error: not everything was stored; uploads stay where they are", err=True)
        leave(1)
    leave(0)


def stop_on_signals(stop: threading.Event) -> None:
    for number in (signal.SIGTERM, signal.SIGINT):
        # From a thread, since the handler may interrupt a wait that holds the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())


def leave(status: int) -> NoReturn:
    """Exit without waiting for threads, one of which may be stuck in a driver. All is committed by now."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)
