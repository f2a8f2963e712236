"""`interceptor import`."""

from contextlib import closing
from datetime import datetime
from pathlib import Path

import click

from edge.cli.options import camera_option, config_option
from edge.cli.process import give_way
from edge.config.time_format import TimeSource, parse_time_source
from edge.errors import UserError

_FIX = 'Say how their names give the time, as in --time-format "%d-%m-%Y_%H-%M-%S", and run this again'


@click.command("import")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@config_option
@camera_option
@click.option(
    "--time-format",
    metavar="FORMAT",
    type=parse_time_source,
    help="How the names give the time, as for strptime. Or exif; or arrival, for each file's own date.",
)
@click.option("--dry-run", is_flag=True, help="Only show how each picture is dated.")
def import_(
    folder: Path, config_path: Path, camera_name: str | None, time_format: TimeSource | None, dry_run: bool
) -> None:
    """Bring a folder of older pictures into a camera's history. It raises no alarm, and can be run again."""
    from tqdm import tqdm
    from tqdm.contrib.logging import logging_redirect_tqdm

    from edge.config.schema import load_config
    from edge.past.archive import Archive
    from edge.past.importing import Importer
    from edge.store.beside import SideWriter
    from edge.system.clock import Clock

    config = load_config(config_path)
    camera = config.camera(camera_name)
    camera = camera.model_copy(update={"time_format": time_format or camera.time_format})
    if folder.resolve().is_relative_to((config.data_dir / "pictures").resolve()):
        raise UserError("those pictures are in the history already; `interceptor remeasure` measures them again")
    archive = Archive(folder, camera, Clock().now())
    if dry_run:
        skipped = 0
        for picture in archive:
            when = datetime.fromtimestamp(picture.taken, camera.timezone).isoformat(timespec="seconds")
            click.echo(f"{f'skipped: {picture.problem}' if picture.problem else when}\t{picture.name}")
            skipped += bool(picture.problem)
        summary = f"{len(archive) - skipped} of {len(archive)} pictures have a time. Nothing was stored."
        click.echo(f"{summary} {_FIX}." if skipped else summary, err=True)
        return

    give_way()
    with closing(SideWriter(config)) as writer:
        importer = Importer(config, camera, writer)
        with tqdm(total=len(archive), unit="picture", disable=None) as bar, logging_redirect_tqdm():
            importer.run(archive, bar.update)
    result = importer.result
    statuses = ", ".join(f"{count} {status}" for status, count in result.statuses.most_common())
    click.echo(f"Imported {result.statuses.total()} of {len(archive)} pictures{f': {statuses}' if statuses else ''}.")
    if result.stored_before:
        click.echo(f"{result.stored_before} were stored already.")
    if result.without_room:
        click.echo(f"{result.without_room} have their figures but no kept picture, since free disk is near min_free.")
    if result.skipped:
        raise UserError(f"{result.skipped} pictures were skipped. {_FIX}")
