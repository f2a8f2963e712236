"""The pages that only a collector has: its boxes, malformed messages, and retiring a camera."""

import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from flask import Blueprint, Response, jsonify, render_template, request
from sqlalchemy import Connection, select

from edge.errors import UserError
from edge.fleet import schema
from edge.fleet.heard import Heard
from edge.fleet.notes import note
from edge.reading import parse_time
from edge.web import asked
from edge.words import is_match

_BOXES_SHOWN, _MALFORMED_SHOWN = 200, 100


def fleet_pages(connect: Callable[[], AbstractContextManager[Connection]], malformed: Callable[[], int]) -> Blueprint:
    """`malformed` counts the messages that the banner is to show."""
    routes = Blueprint("fleet", __name__)

    @routes.app_context_processor
    def banner() -> dict[str, Any]:
        return {"count_malformed": malformed}

    @routes.get("/boxes")
    def boxes() -> str:
        search = request.args.get("q", "").strip()
        with connect() as db:
            heard = Heard(db, leaves=("status", "health"))
        sites = [site for site in sorted(heard.sites) if is_match(site, search)]
        pages = math.ceil(len(sites) / _BOXES_SHOWN)
        page = max(min(asked.count("page"), pages), 1)
        shown = [
            (site, heard.presence(site), heard.record(site, "", "health"))
            for site in sites[(page - 1) * _BOXES_SHOWN :][:_BOXES_SHOWN]
        ]
        return render_template(
            "boxes.html", boxes=shown, search=search, page=page, pages=pages, notes=asked.source().notes()
        )

    @routes.get("/malformed")
    def set_aside() -> str:
        with connect() as db:
            rows = db.execute(
                select(schema.set_aside).order_by(schema.set_aside.c.at.desc()).limit(_MALFORMED_SHOWN)
            ).all()
        return render_template("malformed.html", rows=rows)

    @routes.post("/malformed/dismiss")
    def dismiss() -> Response:
        try:
            until = parse_time(request.get_json()["until"])
        except KeyError, TypeError, ValueError:
            raise UserError("say until which time") from None
        with connect() as db:
            note(db, "dismissed", at=until)
        return jsonify({})

    @routes.post("/sites/<site>/<name>/<any(retire, restore):action>")
    def retire(site: str, name: str, action: str) -> Response:
        asked.card(site, name)
        with connect() as db:
            note(db, "retired", site, name, at=time.time() if action == "retire" else None)
        return jsonify({})

    return routes
