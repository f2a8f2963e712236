"""The dashboard's pages and downloads."""

import math
import time
from datetime import date, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from flask import Blueprint, Flask, Response, abort, current_app, jsonify, render_template, request

from edge.reading import FIELDS, parse_time
from edge.store import summaries
from edge.system.spreadsheet import csv_chunks
from edge.web.app import new_app
from edge.web.box import BoxSource
from edge.web.card import Card, span
from edge.web.chart import RANGES, chart_of
from edge.web.editor import editor
from edge.web.source import Source

_PER_PAGE = 100
_DAYS_SHOWN, _EVENTS_SHOWN, _YEARS_KEPT = 14, 12, 30

pages = Blueprint("pages", __name__)


def make_app(source: Source, password: str | None) -> Flask:
    app = new_app(password)
    app.config.update(SOURCE=source)
    app.jinja_env.filters.update(span=span, epoch=parse_time, local=_local, percent=_percent)
    app.jinja_env.globals.update(editable=isinstance(source, BoxSource))
    app.register_blueprint(pages)
    if isinstance(source, BoxSource):
        app.register_blueprint(editor(source))
    return app


@pages.get("/")
def overview() -> str:
    source = _source()
    cards = sorted(source.cards(), key=lambda card: card.urgency)
    if len(cards) == 1 and isinstance(source, BoxSource):
        return _camera_page(cards[0])
    search = request.args.get("q", "").strip()
    found = [card for card in cards if search.lower() in f"{card.state.site} {card.state.camera}".lower()]
    count = max(1, math.ceil(len(found) / _PER_PAGE))
    page = min(max(request.args.get("page", 1, int), 1), count)
    shown = found[(page - 1) * _PER_PAGE : page * _PER_PAGE]
    context = {"cards": cards, "shown": shown, "search": search, "page": page, "pages": count}
    return render_template("overview.html", **context, notes=source.notes(), refresh=_refresh(shown))


@pages.get("/sites/<site>/<name>")
def camera(site: str, name: str) -> str:
    return _camera_page(_card(site, name))


@pages.get("/sites/<site>/<name>/chart.json")
def chart(site: str, name: str) -> Response:
    length, back = _range() or "day", min(max(request.args.get("back", 0, int), 0), 100_000)
    end = max(time.time() - back * RANGES[length][0], 4e7)
    return jsonify(chart_of(_records(_card(site, name)), length, end))


@pages.get("/sites/<site>/<name>/picture.jpg")
def picture(site: str, name: str) -> Response:
    _card(site, name)
    jpeg = _source().picture(site, name, request.args.get("event"))
    if jpeg is None:
        abort(404, "This picture is not kept.")
    lasting = {"Cache-Control": "private, max-age=86400"} if request.args else {}
    return Response(jpeg, mimetype="image/jpeg", headers=lasting)


@pages.get("/sites/<site>/<name>/readings.csv")
def readings(site: str, name: str) -> Response:
    length = _range()
    rows = summaries.every_reading(_records(_card(site, name)), time.time() - RANGES[length][0] if length else None)
    return _download(f"{site}-{name}-readings.csv", csv_chunks(FIELDS, rows))


@pages.get("/sites/<site>/<name>/days.csv")
def days(site: str, name: str) -> Response:
    card = _card(site, name)
    last = _last_day(card)
    found = summaries.days(_records(card), card.zone, last - timedelta(366 * _YEARS_KEPT), last)
    header = ["day", "readings", "good_readings", "least_coverage", "mean_coverage", "most_coverage"]
    rows = ([day.isoformat(), *(figure and round(figure, 6) for figure in summary[1:])] for day, summary in found)
    return _download(f"{site}-{name}-days.csv", csv_chunks(header, rows))


def _source() -> Source:
    source: Source = current_app.config["SOURCE"]
    return source


def _card(site: str, name: str) -> Card:
    cards = _source().cards((site, name)) if f"{site}{name}".isprintable() else []
    if not cards:
        abort(404, "There is no such camera.")
    return cards[0]


def _records(card: Card) -> summaries.Records:
    return _source().records(card.state.site, card.state.camera)


def _camera_page(card: Card) -> str:
    source, state, records = _source(), card.state, _records(card)
    last = _last_day(card)
    age = card.now - parse_time(state.coverage_at) if state.coverage_at else 0
    return render_template(
        "camera.html",
        card=card,
        where={"site": state.site, "name": state.camera},
        picture=source.picture_tag(state.site, state.camera),
        events=summaries.events(records, _EVENTS_SHOWN),
        days=list(summaries.days(records, card.zone, last - timedelta(_DAYS_SHOWN - 1), last))[::-1],
        ranges=RANGES,
        length=next((name for name in list(RANGES)[1:] if age < RANGES[name][0]), "year"),
        notes=[*source.notes(), *card.warnings],
        refresh=_refresh([card]),
    )


def _last_day(card: Card) -> date:
    state = card.state
    newest = parse_time(state.status_at) if state.status_at and state.time_sure else card.now
    return datetime.fromtimestamp(min(newest, card.now + 3600), card.zone).date()


def _refresh(cards: list[Card]) -> int:
    """Seconds until the page should look again."""
    states = [card.state for card in cards if not card.state.overdue]
    waits = [parse_time(state.next_expected_at) - time.time() for state in states if state.next_expected_at]
    return round(min(max(min(map(abs, waits), default=10), 2 if len(cards) < 10 else 20), 60))


def _range() -> str | None:
    length = request.args.get("range")
    if length is not None and length not in RANGES:
        abort(400, f"A range is one of {', '.join(RANGES)}.")
    return length


def _download(name: str, chunks: Any) -> Response:
    return Response(chunks, mimetype="text/csv", headers={"Content-Disposition": f'attachment; filename="{name}"'})


def _local(text: str, zone: ZoneInfo) -> str:
    return f"{datetime.fromtimestamp(parse_time(text), zone):%d %b %H:%M}"


def _percent(share: float | None, digits: int = 1) -> str:
    return "\N{EN DASH}" if share is None else f"{share:.{digits}%}"
