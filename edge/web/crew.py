"""Recording an extraction from a camera's page, and the month's report."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from flask import Blueprint, Response, abort, jsonify, request
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from edge.assess.load import Load
from edge.config.units import DAY, HOUR
from edge.crew.cells import parse_kg, parse_moment
from edge.crew.weighing import fit_load, unanswered
from edge.errors import UserError, explain
from edge.reading import MOST_NOTE, NAME, Extraction, format_time, parse_time
from edge.store import extractions, summaries
from edge.store.summaries import Records
from edge.web import asked
from edge.web.card import Card
from edge.web.period import Period
from edge.web.report import Report, parse_month

_SHOWN, _MOST_SHOWN, _OFFERED = 5, 100, 3
_OFFERED_FOR = 14 * DAY
_REPORT_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'"

routes = Blueprint("crew", __name__)


@dataclass(frozen=True)
class CrewPart:
    """What a camera's page shows of extractions."""

    entries: list[Extraction]
    offered: list[Any]
    """`emptied` events that nobody has spoken of."""
    load: Load | None
    fitted_to: int

    @classmethod
    def of(cls, card: Card, records: Records, period: Period) -> CrewPart:
        """With chosen dates, those of that time. Otherwise the latest."""
        start, end = (period.start, period.end) if period.name is None else (card.now - _OFFERED_FOR, card.now + DAY)
        events = summaries.events(records, _MOST_SHOWN, start, end, raised_only=True)
        offered = unanswered(events, extractions.between(records, start - DAY, end + DAY))[:_OFFERED]
        entries = (
            extractions.between(records, start, end, most=_MOST_SHOWN)
            if period.name is None
            else extractions.between(records, most=_SHOWN)
        )
        is_present = card.state.coverage is not None and card.state.verdict != "unknown"
        fit, _ = fit_load(records, card.now + DAY) if is_present else (None, None)
        return cls(entries, offered, fit.estimate(card.state.coverage or 0) if fit else None, fit.count if fit else 0)


class _Form(BaseModel):
    """The page chooses the `id`, so that sending it again over a bad link stores it once."""

    model_config = ConfigDict(extra="forbid")

    id: str = Field(pattern=f"^{NAME}$")
    time: str = ""
    kg: str = ""
    note: str = Field(default="", max_length=MOST_NOTE, pattern=r"^[^\x00]*$")
    event_id: str | None = Field(default=None, pattern=r"^[^\x00]{1,200}$")
    emptied: bool = True
    deleted: bool = False


@routes.post("/sites/<site>/<name>/extractions")
def save(site: str, name: str) -> Response:
    card = asked.card(site, name)
    try:
        form = _Form.model_validate(request.get_json())
    except ValidationError as error:
        raise UserError(explain(error)) from None
    before = extractions.with_id(asked.records(card), form.id)
    changed_at = format_time(max(card.now, parse_time(before.changed_at) + 1 if before else 0))
    if form.deleted:
        entry = replace(before or abort(404, "There is no such entry."), deleted=True, changed_at=changed_at)
    else:
        entry = _entry(form, card, before, changed_at)
    asked.source().save_extractions([entry])
    return jsonify({})


@routes.get("/report.<any(html, csv):form>")
@routes.get("/sites/<site>/<name>/report.<any(html, csv):form>")
def report(form: str, site: str | None = None, name: str | None = None) -> Response:
    zone = asked.card(site, name).zone if site and name else None
    try:
        month = parse_month(request.args.get("month") or f"{datetime.now(zone):%Y-%m}")
    except ValueError as error:
        abort(400, str(error))
    made = Report(asked.source(), month, (site, name) if site and name else None)
    if form == "html":
        return Response(made.html(), mimetype="text/html", headers={"Content-Security-Policy": _REPORT_POLICY})
    return Response(
        made.csv(),
        mimetype="text/csv",
        headers={"Content-Disposition": f"attachment; filename=report-{month:%Y-%m}.csv"},
    )


@routes.app_template_filter()
def form_time(at: str, zone: ZoneInfo) -> str:
    return f"{datetime.fromtimestamp(parse_time(at), zone):%Y-%m-%dT%H:%M}"


@routes.app_template_filter()
def form_kg(kg: float) -> str:
    """Never with three decimals, which could be read as thousands."""
    text = f"{kg:.12g}"
    return f"{text}0" if len(text.partition(".")[2]) == 3 else text


@routes.app_template_global()
def recent_months() -> list[tuple[str, str]]:
    """This month and the eleven before it, each as a value and in words."""
    days = [datetime.now().astimezone().replace(day=1)]
    for _ in range(11):
        days.append((days[-1] - timedelta(1)).replace(day=1))
    return [(f"{day:%Y-%m}", f"{day:%B %Y}") for day in days]


def _entry(form: _Form, card: Card, before: Extraction | None, changed_at: str) -> Extraction:
    try:
        at = parse_moment(form.time, card.zone)
        kg = parse_kg(form.kg) if form.kg.strip() and form.emptied else None
    except ValueError as error:
        raise UserError(str(error)) from None
    if not 0 < at < card.now + HOUR:
        raise UserError("that time is in the future")
    event_id = form.event_id or (before.event_id if before else None)
    return Extraction(
        id=form.id,
        site=card.state.site,
        camera=card.state.camera,
        at=format_time(at),
        kg=kg,
        note=form.note.strip(),
        event_id=event_id,
        emptied=form.emptied,
        changed_at=changed_at,
    )
