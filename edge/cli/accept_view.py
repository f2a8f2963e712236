"""`interceptor accept-view`."""

from pathlib import Path

import click

from edge.cli.options import camera_option, config_option
from edge.errors import UserError


@click.command("accept-view")
@config_option
@camera_option
def accept_view(config_path: Path, camera_name: str | None) -> None:
    """Take what the camera sees now, or its newest upload, as its view. Check roi and barrier first."""
    from edge.capture.current import current_shot
    from edge.config.schema import load_config
    from edge.setup.anchoring import anchor

    config = load_config(config_path)
    camera = config.camera(camera_name)
    shot = current_shot(config.site, camera)
    if shot is None or shot.failure:
        raise UserError(shot.failure if shot else f"{camera.source_name} holds no pictures yet")
    anchor(config.data_dir, camera, shot.data)
    click.echo(f"{camera.name} is anchored to {shot.file or 'its present view'}, from its next frame on.")
