"""`interceptor backup`."""

from pathlib import Path

import click

from edge.cli.options import FILE, config_option
from edge.errors import UserError


@click.command()
@config_option
@click.argument("path", type=FILE, required=False)
@click.option("-o", "--output", type=FILE, help="Where to write the copy, if PATH is not given.")
def backup(config_path: Path, path: Path | None, output: Path | None) -> None:
    """Write a consistent copy of the database. The daemon can be running."""
    import sqlite3

    from edge.config.schema import load_config
    from edge.store.database import read_only
    from edge.system.files import replacing

    target = path or output
    if target is None:
        raise UserError("name the file to write: interceptor backup -o FILE")
    if target.exists():
        raise UserError(f"{target} already exists; name another file")
    target.parent.mkdir(parents=True, exist_ok=True)
    with read_only(load_config(config_path).data_dir) as db, replacing(target, scratch_name="unfinished") as scratch:
        copy = sqlite3.connect(scratch)
        try:
            db.connection.driver_connection.backup(copy)  # type: ignore[union-attr]
            copy.execute("PRAGMA journal_mode=DELETE")  # One file, which opens anywhere.
        except sqlite3.Error as error:
            raise UserError(f"cannot write {target}: {error}") from None
        finally:
            copy.close()
    click.echo(f"Wrote {target}")
