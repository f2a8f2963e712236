"""`interceptor demo`."""

import logging
import tempfile
import threading
from pathlib import Path

import click

from edge.cli.run import leave, stop_on_signals


@click.command()
@click.option("--frames", type=click.IntRange(1), help="Stop after this many readings.")
def demo(frames: int | None) -> None:
    """Run the real daemon and a broker on a simulated river, and show what a subscriber receives."""
    from edge.config import load_config
    from edge.daemon import Daemon
    from edge.demo import site
    from edge.publish.link import Broker, Incoming, Link

    logging.getLogger("edge").setLevel(logging.WARNING)
    stop = threading.Event()
    stop_on_signals(stop)
    with tempfile.TemporaryDirectory(prefix="interceptor-demo-") as folder:
        broker_port = site.start_broker()
        config = load_config(site.write_config(Path(folder), site.start_camera(frames), broker_port))
        assert config.mqtt
        subscriber = Link(Broker(config.mqtt), "demo-subscriber")
        subscriber.subscribe("interceptor/#")
        click.echo(
            "This site is SIMULATED: the river is drawn, and the model only tells colours apart.\n"
            "The daemon, ONNX Runtime, the database and the broker are real. Stop with Ctrl-C.\n"
            f"Below is what this receives: mosquitto_sub -v -p {broker_port} -t 'interceptor/#'\n",
            err=True,
        )
        daemon = threading.Thread(target=Daemon(config, stop).run, daemon=True)
        daemon.start()
        readings = 0
        while (events := subscriber.poll(0.2)) or daemon.is_alive():
            for message in (event for event in events if isinstance(event, Incoming)):
                click.echo(f"{click.style(message.topic, fg='cyan')} {message.payload.decode()}")
                readings += message.topic.endswith("/reading")
                if readings == frames:
                    stop.set()
    leave(0)
