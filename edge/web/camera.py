"""A camera's page, with its chart and its pictures."""

import math
from contextlib import suppress
from datetime import date, datetime, timedelta

from flask import Blueprint, Response, abort, jsonify, render_template, request, url_for

from edge.config.units import Hours
from edge.reading import parse_time
from edge.store import browsing, summaries
from edge.web import asked
from edge.web.card import Card
from edge.web.chart import chart_of
from edge.web.crew import CrewPart
from edge.web.period import RANGES
from edge.words import local, percent, status_words

_DAYS_SHOWN, _EVENTS_SHOWN = 14, 12
_MOST_DAYS, _MOST_EVENTS = 62, 100
"""At once, for chosen dates."""

routes = Blueprint("camera", __name__, url_prefix="/sites/<site>/<name>")


@routes.get("")
def page(site: str, name: str) -> str:
    return render(asked.card(site, name))


def render(card: Card) -> str:
    with asked.records(card).at_once() as records:
        return _render(card, records)


def _render(card: Card, records: summaries.Records) -> str:
    """The tables run back from the end of the chart. With chosen dates, they also stop at its start."""
    source, state, period = asked.source(), card.state, asked.period(card)
    is_chosen, is_present = period.name is None, period.name is not None and not period.back
    event_count = _MOST_EVENTS if is_chosen else _EVENTS_SHOWN
    limits = period.start if is_chosen else 0, math.inf if is_present else period.end
    events = summaries.events(records, event_count + 1, *limits, skip=asked.count("events"))
    last = max((_last_day(card) if is_present else period.last_day) - timedelta(asked.count("days")), date(1970, 3, 9))
    first = max(last - timedelta(_MOST_DAYS - 1), period.first_day) if is_chosen else last - timedelta(_DAYS_SHOWN - 1)
    has_earlier_days = (
        first > period.first_day if is_chosen else browsing.has_before(records, summaries.midnight(first, card.zone))
    )
    return render_template(
        "camera.html",
        card=card,
        where={"site": state.site, "name": state.camera},
        period=period,
        ranges=RANGES,
        crew=CrewPart.of(card, records, period),
        picture=source.latest_picture(state.site, state.camera),
        events=events[:event_count],
        older_events=asked.count("events") + event_count if events[event_count:] else None,
        days=list(summaries.days(records, card.zone, first, last))[::-1],
        older_days=asked.count("days") + (last - first).days + 1 if has_earlier_days else None,
        notes=[*source.notes(), *card.warnings],
        refresh=asked.refresh_seconds([card]),
    )


@routes.get("/chart.json")
def chart(site: str, name: str) -> Response:
    card, hours = asked.card(site, name), None
    with suppress(ValueError):
        hours = Hours.parse(card.state.active_hours)
    return jsonify(chart_of(asked.records(card), asked.period(card), hours, card.now))


@routes.get("/reading.json")
def reading(site: str, name: str) -> Response:
    """The one with this `id`, or the nearest to the time `at`."""
    card = asked.card(site, name)
    records, at = asked.records(card), request.args.get("at", card.now, float)
    wanted = request.args.get("id", "").replace("\0", "")
    found = browsing.with_id(records, wanted) if wanted else browsing.nearest(records, min(max(0, at), 2e11))
    if found is None:
        abort(404, "There is no such reading.")
    geometry = asked.source().geometry(site, name)
    has_picture = asked.source().has_picture(site, name, found.id)
    doubt = f" {percent(found.unrecognised, 0)} of the water was not recognised." if found.unrecognised else ""
    figure = f"Coverage {percent(found.coverage)}.{doubt}"
    return jsonify(
        id=found.id,
        at=parse_time(found.captured_at),
        time=local(found.captured_at, card.zone) + ("" if found.time_sure else " (this time is unsure)"),
        said=figure if found.status == "ok" else f"{status_words(found.status)} ({found.status}): {found.detail}",
        picture=url_for("camera.picture", site=site, name=name, reading=found.id, v=found.remeasured_at)
        if has_picture
        else None,
        full_at=round(found.coverage, 4) if found.coverage and geometry and found.geometry == geometry else None,
        earlier=browsing.neighbour(records, found, later=False),
        later=browsing.neighbour(records, found, later=True),
    )


@routes.get("/picture.jpg")
def picture(site: str, name: str) -> Response:
    asked.card(site, name)
    jpeg = asked.source().picture(site, name, request.args.get("reading"), plain="plain" in request.args)
    if jpeg is None:
        abort(404, "This picture is not kept.")
    lasting = {"Cache-Control": "private, max-age=86400"} if request.args else {}
    return Response(jpeg, mimetype="image/jpeg", headers=lasting)


def _last_day(card: Card) -> date:
    state = card.state
    newest = parse_time(state.status_at) if state.status_at and state.time_sure else card.now
    return datetime.fromtimestamp(min(newest, card.now + 3600), card.zone).date()
