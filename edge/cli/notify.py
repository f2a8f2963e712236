"""`interceptor notify`."""

from pathlib import Path

import click

from edge.cli.options import config_option
from edge.errors import UserError


@click.command()
@config_option
@click.option("--test", is_flag=True, help="Send each target a test message.")
def notify(config_path: Path, test: bool) -> None:
    """List the [[notify]] targets of a box's config or a collector's file, or try each."""
    from edge.capture.decode import encode_jpeg
    from edge.config.section import load_file
    from edge.config.targets import TargetFile
    from edge.publish.apprise import Message, connect, send
    from edge.simulate.river import draw_river

    targets, failures = load_file(TargetFile, config_path).notify, 0
    for number, target in enumerate(targets, 1):
        hears = (
            ", ".join([*target.kinds, *([f"a summary at {target.summary:%H:%M}"] if target.summary else [])])
            or "nothing"
        )
        try:
            service = connect(target)[0].service_name
            if test:
                jpeg = encode_jpeg(draw_river(0.5, 0)) if target.picture else None
                send(target, Message("interceptor: a test", f"This is only a test. You will hear of: {hears}.", jpeg))
            click.echo(f"ok    notify[{number}]: {service}{', sent' if test else ''}. It hears of: {hears}")
        except UserError as error:
            click.echo(f"FAIL  notify[{number}]: {error}")
            failures += 1
    if failures or not targets:
        raise UserError(
            f"{failures} of {len(targets)} targets failed" if targets else f"{config_path} has no [[notify]] table"
        )
