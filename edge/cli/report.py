"""`interceptor report`."""

from pathlib import Path

import click

from edge.cli.options import FOLDER, config_option
from edge.cli.stored import database_option, open_source


@click.command()
@click.option("--month", required=True, metavar="YYYY-MM", help="In each camera's own time zone.")
@config_option
@database_option
@click.option("-o", "--output", type=FOLDER, required=True, help="For report.html and report.csv.")
def report(month: str, config_path: Path, database: str | None, output: Path) -> None:
    """Write a month's report for a box or a whole fleet: a page to print, and a table."""
    from edge.system.files import replacing
    from edge.web.report import Report, parse_month

    try:
        first_day = parse_month(month)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--month") from None
    made = Report(open_source(config_path, database), first_day)
    output.mkdir(parents=True, exist_ok=True)
    for name, text in (("report.html", made.html()), ("report.csv", made.csv())):
        with replacing(output / name) as scratch:
            scratch.write_text(text, encoding="utf-8")
        click.echo(f"Wrote {output / name}")
