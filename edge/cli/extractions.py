"""`interceptor extractions`."""

import time
from pathlib import Path

import click

from edge.cli.options import config_option
from edge.cli.stored import database_option, open_source


@click.group()
def extractions() -> None:
    """What the crews took out."""


@extractions.command("import")
@click.argument("path", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@config_option
@database_option
def import_(path: Path, config_path: Path, database: str | None) -> None:
    """Read a CSV with the columns time and kg, and perhaps site, camera and note. Each row is stored once."""
    from edge.crew.importing import new_entries
    from edge.crew.sheet import read_sheet
    from edge.words import kilograms

    sheet, source = read_sheet(path), open_source(config_path, database)
    cameras = {(card.state.site, card.state.camera): card.zone for card in source.cards() if card.state.camera}
    entries = new_entries(sheet, cameras, source.records, time.time())
    source.save_extractions(entries)
    weight, repeats = kilograms(sum(entry.kg or 0 for entry in entries)), len(sheet.rows) - len(entries)
    click.echo(
        f"Stored {len(entries)} extractions, of {weight} in all."
        + (f" {repeats} were stored already." if repeats else "")
    )
