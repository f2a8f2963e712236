"""Choosing between a box's database and a collector's, for the commands that work on either."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge.cli.options import names_config
from edge.errors import UserError

if TYPE_CHECKING:
    from edge.web.source import Source

database_option = click.option("--database", metavar="URL", help="A collector's database, in place of a box's config.")


def open_source(config_path: Path, database: str | None) -> Source:
    if database and names_config():
        raise UserError("give either -c or --database")
    if database:
        from edge.fleet.database import open_database
        from edge.fleet.source import FleetSource

        return FleetSource(open_database(database)[0])
    from edge.config.reloading import WatchedConfig
    from edge.web.box import BoxSource

    return BoxSource.upgraded(WatchedConfig(config_path))
