"""`interceptor accept-view`."""

from pathlib import Path

import click

from edge.cli.options import camera_option, config_option
from edge.errors import UserError


@click.command("accept-view")
@config_option
@camera_option
@click.option("--keep-ground-points", is_flag=True, help="They are in the right places in the new view.")
def accept_view(config_path: Path, camera_name: str | None, keep_ground_points: bool) -> None:
    """Take what the camera sees now, or its newest upload, as its view. Check roi and barrier first."""
    from edge.capture.current import current_shot
    from edge.config.schema import load_config
    from edge.setup.anchoring import NewView

    config = load_config(config_path)
    camera = config.camera(camera_name)
    shot = current_shot(config.site, camera)
    if shot is None or shot.failure:
        raise UserError(shot.failure if shot else f"{camera.source_name} holds no pictures yet")
    view = NewView(camera, shot.data)
    if camera.ground_points and not keep_ground_points and view.has_moved(config.data_dir):
        raise UserError(
            "the camera has moved, so its ground_points would give wrong square metres. "
            "Correct or remove them, and then add --keep-ground-points if any are left"
        )
    view.anchor(config.data_dir, camera.geometry)
    click.echo(f"{camera.name} is anchored to {shot.file or 'its present view'}, from its next frame on.")
