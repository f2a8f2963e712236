"""`interceptor readings`."""

import sys
from collections.abc import Iterable, Iterator
from itertools import batched, chain
from operator import itemgetter
from pathlib import Path
from typing import Any

import click

from edge.cli.options import config_option, since_option
from edge.reading import FIELDS, to_json
from edge.system.spreadsheet import csv_chunks

_NAMES = ("captured_at", "time_sure", "camera", "seq", "status", "coverage", "in_system_px", "detail")
_SHOWN = itemgetter(*map(FIELDS.index, _NAMES))


@click.command()
@config_option
@click.option("--format", "style", type=click.Choice(["table", "jsonl", "csv"]), default="table")
@since_option
@click.option("--camera", metavar="NAME", help="Only this camera.")
@click.option("--earlier", is_flag=True, help="Print the figures that `remeasure` has replaced.")
def readings(config_path: Path, style: str, since: str | None, camera: str | None, earlier: bool) -> None:
    """Print stored readings, oldest first."""
    from edge.config.schema import load_config
    from edge.store.database import DATABASE, read_only
    from edge.store.history import each_row
    from edge.store.schema import REVISION

    config = load_config(config_path)
    write = {"table": _write_table, "jsonl": _write_lines, "csv": _write_csv}[style]
    if not (config.data_dir / DATABASE).exists():
        click.echo(f"Nothing is stored in {config.data_dir} yet.", err=True)
        write([])
        return
    if earlier:
        from edge.store.past import earlier_rows

        with read_only(config.data_dir, REVISION) as db:
            write(earlier_rows(db, since, camera))
        return
    with read_only(config.data_dir) as db:
        write(each_row(db, since, camera))


def _write_lines(rows: Iterable[Any]) -> None:
    _print(to_json(dict(zip(FIELDS, row, strict=True))) for row in rows)


def _write_csv(rows: Iterable[Any]) -> None:
    sys.stdout.writelines(csv_chunks(FIELDS, rows))


def _write_table(rows: Iterable[Any]) -> None:
    line = "{:21} {:12} {:>7} {:12} {:>8} {:>12} {}".format

    def describe(row: Any) -> str:
        at, sure, camera, seq, status, coverage, pixels, detail = _SHOWN(row)
        figures = ("-", "-") if coverage is None else (f"{coverage:.1%}", pixels)
        return line(at[:19] + ("Z" if sure else "Z?"), camera, seq, status, *figures, detail or "").rstrip()

    _print(chain([line("captured_at", *_NAMES[2:])], map(describe, rows)))


def _print(lines: Iterator[str]) -> None:
    for batch in batched(lines, 500, strict=False):
        print("\n".join(batch))
