"""The dashboard, put together."""

from flask import Flask

from edge.reading import parse_time
from edge.web import camera, crew, downloads, overview
from edge.web.app import new_app
from edge.web.guard import Password
from edge.web.source import Source
from edge.words import kilograms, local, percent, span


def make_app(source: Source, password: Password) -> Flask:
    app = new_app(password)
    app.config.update(SOURCE=source)
    app.jinja_env.filters.update(span=span, epoch=parse_time, local=local, percent=percent, kilograms=kilograms)
    for routes in (overview.routes, camera.routes, downloads.routes, crew.routes, *source.own_pages()):
        app.register_blueprint(routes)
    app.jinja_env.globals.update(editable="editor" in app.blueprints, is_fleet="fleet" in app.blueprints)
    return app
