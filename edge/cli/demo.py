"""`interceptor demo`."""

import json
import logging
import tempfile
import threading
from pathlib import Path
from typing import Any

import click

from edge.cli.process import leave, open_in_browser, stop_on_signals


@click.command()
@click.option("--frames", type=click.IntRange(1), help="Stop after this many readings.")
def demo(frames: int | None) -> None:
    """Run the real daemon, dashboard and broker on a simulated river, and show what a subscriber receives."""
    from edge.config.reloading import WatchedConfig
    from edge.daemon.daemon import Daemon
    from edge.publish.connection import Broker, Incoming, MqttConnection
    from edge.simulate import site
    from edge.simulate.webhook import LOOPBACK, start_webhook
    from edge.web.box import BoxSource
    from edge.web.server import start

    logging.getLogger("edge").setLevel(logging.WARNING)
    stop = threading.Event()
    stop_on_signals(stop)
    with tempfile.TemporaryDirectory(prefix="interceptor-demo-") as folder:
        port = site.start_broker()
        watched = WatchedConfig(
            site.write_config(Path(folder), site.start_camera(frames), port, start_webhook(_show_message))
        )
        config = watched.current()
        assert config.mqtt
        history = site.write_history(config)
        subscriber = MqttConnection(Broker(config.mqtt), "demo-subscriber")
        subscriber.subscribe("interceptor/#")
        daemon = Daemon(watched, stop)
        url = start(BoxSource(watched, daemon.health), config.dashboard)
        click.echo(
            "This site is SIMULATED: the river is drawn, its history is made up, and the model tells only colours.\n"
            "The daemon, ONNX Runtime, the database and the broker are real. Stop with Ctrl-C.\n\n"
            f"  The dashboard:  {url}\n"
            f"  A subscriber:   mosquitto_sub -v -p {port} -t 'interceptor/#'\n"
            f"  A collector:    interceptor collect --broker mqtt://{LOOPBACK}:{port} --database sqlite:///fleet.db\n",
            err=True,
        )
        open_in_browser(url)
        running = threading.Thread(target=daemon.run, daemon=True)
        running.start()
        while (events := subscriber.poll(0.2)) or running.is_alive():
            for topic, payload, *_ in (event for event in events if isinstance(event, Incoming)):
                seq = json.loads(payload)["seq"] if topic.endswith("/reading") else None
                if seq is None or seq > history:  # A collector asks for the history too.
                    click.echo(f"{click.style(topic, fg='cyan')} {payload.decode(errors='replace')}")
                if frames and seq == history + frames:
                    stop.set()
    leave(0)


def _show_message(message: dict[str, Any]) -> bool:
    picture = " (with a picture)" if message["attachments"] else ""
    click.secho(f"The crew's phone{picture}: {message['message']}", fg="yellow", err=True)
    return True
