"""`interceptor readings`."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import batched, chain
from operator import itemgetter
from pathlib import Path
from typing import Any

import click

from edge.cli.options import config_option
from edge.config.units import parse_duration
from edge.reading import FIELDS, format_time, to_json
from edge.system.spreadsheet import csv_chunks

_NAMES = ("captured_at", "time_sure", "camera", "seq", "status", "coverage", "in_system_px", "detail")
_SHOWN = itemgetter(*map(FIELDS.index, _NAMES))


def moment(text: str) -> str:
    with suppress(ValueError):
        return format_time(max(0, time.time() - parse_duration(text)))
    try:
        parsed = datetime.fromisoformat(text.strip().upper())
        return format_time(parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp())
    except ValueError, OverflowError:
        raise ValueError("write a time such as 2027-01-31 or 2027-01-31T06:00Z, or an age such as 24h") from None


@click.command()
@config_option
@click.option("--format", "style", type=click.Choice(["table", "jsonl", "csv"]), default="table")
@click.option("--since", type=moment, help="A time (UTC unless it says otherwise), or an age such as 24h.")
@click.option("--camera", metavar="NAME", help="Only this camera.")
def readings(config_path: Path, style: str, since: str | None, camera: str | None) -> None:
    """Print stored readings, oldest first."""
    from edge.config.schema import load_config
    from edge.store.database import DATABASE, read_only
    from edge.store.history import each_row

    config = load_config(config_path)
    write = {"table": _write_table, "jsonl": _write_lines, "csv": _write_csv}[style]
    if not (config.data_dir / DATABASE).exists():
        click.echo(f"Nothing is stored in {config.data_dir} yet.", err=True)
        write([])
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
