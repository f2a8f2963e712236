"""What all of our pages share: the guard, the look, errors in words, and compression."""

import gzip

from flask import Flask, Response, jsonify, render_template, request
from werkzeug.exceptions import HTTPException

import edge
from edge.errors import UserError
from edge.web.guard import Password, guard

_PACKED = ("text/html", "text/css", "text/javascript", "application/json")


def new_app(password: Password = lambda: None) -> Flask:
    app = Flask(__name__)
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.globals.update(version=edge.__version__)
    guard(app, password)
    app.register_error_handler(HTTPException, _explain)
    app.register_error_handler(UserError, _explain)
    app.after_request(_pack)
    return app


def _explain(error: HTTPException | UserError) -> tuple[str | Response, int]:
    usual = 400 if request.method == "POST" else 503
    text, code = (error.description, error.code or 500) if isinstance(error, HTTPException) else (str(error), usual)
    return (jsonify(error=text) if request.is_json else render_template("error.html", text=text)), code


def _pack(response: Response) -> Response:
    if response.status_code == 200 and response.mimetype in _PACKED and request.accept_encodings["gzip"]:
        response.direct_passthrough = False
        response.set_data(gzip.compress(response.get_data(), 6))
        response.headers.update({"Content-Encoding": "gzip", "Vary": "Accept-Encoding"})
    return response
