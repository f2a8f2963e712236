"""`interceptor remeasure`."""

from contextlib import closing
from pathlib import Path

import click

from edge.cli.options import config_option, since_option
from edge.cli.process import give_way

_FATES = {
    "changed": "have new figures",
    "up to date": "were up to date",
    "picture lost": "stay as they were, since their picture is missing or damaged",
    "region unknown": "stay as they were, since they show an earlier view whose region is not known",
}


@click.command()
@config_option
@click.option("--camera", "camera_name", metavar="NAME", help="Only this camera.")
@since_option
def remeasure(config_path: Path, camera_name: str | None, since: str | None) -> None:
    """Measure kept pictures again, with the present model and region. The earlier figures are kept."""
    from tqdm import tqdm

    from edge.config.schema import load_config
    from edge.model_cache import ModelCache
    from edge.past.remeasuring import Remeasurer
    from edge.store import past
    from edge.store.beside import SideWriter

    config = load_config(config_path)
    ready = [camera for camera in config.cameras if not config.lacking(camera)]
    give_way()
    with closing(SideWriter(config)) as writer:
        models = ModelCache(config, many=True)
        for camera in [config.camera(camera_name)] if camera_name else ready or config.cameras:
            remeasurer = Remeasurer(config, camera, writer, models)
            with writer.look() as db:
                total, fit = past.count_readings(db, config.site, camera.name, since or "")
            click.echo(f"{camera.name}: {fit} of {total} readings have a picture fit to be measured.")
            with tqdm(total=fit, unit="picture", disable=None) as bar:
                remeasurer.run(since or "", bar.update)
            for fate, count in remeasurer.fates.most_common():
                click.echo(f"{camera.name}: {count} {_FATES[fate]}.")
