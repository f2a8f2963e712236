"""A camera's readings and days, as CSV that a spreadsheet opens rightly."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import chain

from flask import Blueprint, Response, request

from edge.reading import FIELDS
from edge.store import summaries
from edge.system.spreadsheet import BOM, csv_chunks
from edge.web import asked

_YEARS_KEPT = 30
_TIME = FIELDS.index("captured_at")

routes = Blueprint("downloads", __name__, url_prefix="/sites/<site>/<name>")


@routes.get("/readings.csv")
def readings(site: str, name: str) -> Response:
    card = asked.card(site, name)
    period, zone = asked.period(card) if request.args else None, card.zone
    found = summaries.every_reading(asked.records(card), *((period.start, period.end) if period else ()))
    rows = (
        (*row[: _TIME + 1], datetime.fromisoformat(row[_TIME]).astimezone(zone).isoformat(" ")[:19], *row[_TIME + 1 :])
        for row in found
    )
    return _download(f"{site}-{name}-readings.csv", (*FIELDS[: _TIME + 1], "local_time", *FIELDS[_TIME + 1 :]), rows)


@routes.get("/days.csv")
def days(site: str, name: str) -> Response:
    card = asked.card(site, name)
    last = datetime.fromtimestamp(card.now + 3600, card.zone).date()
    found = summaries.days(asked.records(card), card.zone, last - timedelta(366 * _YEARS_KEPT), last)
    header = ("day", "readings", "good_readings", "least_coverage", "mean_coverage", "most_coverage")
    rows = ([day.isoformat(), *(figure and round(figure, 6) for figure in summary[1:])] for day, summary in found)
    return _download(f"{site}-{name}-days.csv", header, rows)


def _download(name: str, header: tuple[str, ...], rows: Iterable[Iterable[object]]) -> Response:
    chunks = chain([BOM], csv_chunks(header, rows))
    return Response(chunks, mimetype="text/csv", headers={"Content-Disposition": f'attachment; filename="{name}"'})
