"""The first page: where to send the boats, what is broken, and then the rest."""

import math

from flask import Blueprint, current_app, render_template, request

from edge.web import asked, camera
from edge.web.card import SHOWS_PICTURE, Group
from edge.words import is_match

TITLES: dict[Group, str] = {"boats": "Send the boats", "broken": "Broken", "rest": "The rest", "retired": "Retired"}
_OF_EACH, _OF_ONE = 40, 100
"""Cameras on a page that shows every list, and on one that shows a single list."""

routes = Blueprint("overview", __name__)


@routes.get("/")
def page() -> str:
    source = asked.source()
    cards = sorted(source.cards(), key=lambda card: card.urgency)
    if len(cards) == 1 and "editor" in current_app.blueprints:
        return camera.render(cards[0])
    search = request.args.get("q", "").strip()
    found = [card for card in cards if is_match(card.state.site + card.state.camera, search)]
    lists = {group: [card for card in found if group in card.groups] for group in TITLES}
    only = next((group for group in TITLES if group == request.args.get("show")), None)
    pages = math.ceil(len(lists[only]) / _OF_ONE) if only else 1
    number = max(min(asked.count("page"), pages), 1)
    if only:
        shown = {only: lists[only][(number - 1) * _OF_ONE : number * _OF_ONE]}
    else:
        shown = {group: own[:_OF_EACH] for group, own in lists.items() if group != "retired"}
    every_shown = [card for own in shown.values() for card in own]
    explained = [card.state for card in every_shown if card.state.status in SHOWS_PICTURE]
    return render_template(
        "overview.html",
        titles=TITLES,
        counts={group: len(own) for group, own in lists.items()},
        total=sum(not card.is_retired for card in found),
        shown=shown,
        pictures={
            (own.site, own.camera): source.latest_picture(own.site, own.camera, own.status_at) for own in explained
        },
        search=search,
        only=only,
        page=number,
        pages=pages,
        notes=source.notes(),
        refresh=asked.refresh_seconds(every_shown),
    )
