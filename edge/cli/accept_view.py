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
    from edge.arrays import at_most
    from edge.capture.current import current_shot
    from edge.capture.decode import CorruptFrame, Frame
    from edge.config import load_config
    from edge.measure.checks.thumbnail import Thumbnail
    from edge.measure.checks.watch import Unmeasurable, Watch
    from edge.measure.geometry import Geometry
    from edge.store import views

    config = load_config(config_path)
    camera = config.camera(camera_name)
    shot = current_shot(config.site, camera)
    if shot is None or shot.failure:
        raise UserError(shot.failure if shot else f"{camera.source} holds no pictures yet")
    try:
        frame = Frame.parse(shot.data)
        thumbnail = Thumbnail.of(frame.pixels(at_most(frame.size_wh, 1280)), frame.size_wh)
        Watch().check(thumbnail, shot.id, camera.geometry or Geometry())
    except (CorruptFrame, Unmeasurable) as error:
        raise UserError(f"this picture cannot anchor a view: {error}. Try again by day") from None
    views.accept_view(config.data_dir, camera.name, thumbnail)
    click.echo(f"{camera.name} is anchored to {shot.file or 'its present view'}, from its next frame on.")
