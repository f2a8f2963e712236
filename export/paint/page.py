"""The painting page, and what it asks for."""

import io
import threading
from pathlib import Path
from typing import Any

from flask import Blueprint, Flask, Response, abort, jsonify, render_template, request
from PIL import Image
from pydantic import ValidationError

from edge.arrays import at_most
from edge.capture.decode import CorruptFrame, encode_jpeg
from edge.errors import UserError, explain
from edge.measure.overlay import BOOM, IN_SYSTEM
from edge.web.app import new_app
from export.paint.album import Picture, Work
from export.paint.easel import Easel
from export.paint.training import Training

COLOURS = {"water": (0, 220, 255), "trash": IN_SYSTEM, "barrier": BOOM, "other": (255, 64, 160)}
"""In the order of PAINTS."""
_SHOWN_PX = 2048


def make_app(album: dict[str, Picture], easel: Easel, output: Path, steps: int | None) -> Flask:
    routes = Blueprint("paint", __name__, static_folder="static", static_url_path="/paint", template_folder="templates")
    training: Training | None = None
    starting = threading.Lock()

    def find(key: str) -> Picture:
        return album.get(key) or abort(404, "There is no such picture.")

    @routes.get("/")
    def page() -> str:
        pictures = [{"key": key, "name": picture.name, "state": picture.state} for key, picture in album.items()]
        return render_template("paint.html", pictures=pictures, colours=COLOURS, output=output)

    @routes.get("/pictures/<key>.jpg")
    def picture(key: str) -> Response:
        frame = find(key).frame()
        easel.prepare(album[key])
        return Response(encode_jpeg(frame.pixels(at_most(frame.size_wh, _SHOWN_PX))), mimetype="image/jpeg")

    @routes.get("/pictures/<key>/strokes")
    def strokes(key: str) -> Response:
        return jsonify(find(key).work().model_dump())

    @routes.post("/pictures/<key>/strokes")
    def paint(key: str) -> Response:
        work = _posted()
        easel.paint(find(key), work.strokes, work.revision)
        return mask(key)

    @routes.get("/pictures/<key>/mask.png")
    def mask(key: str) -> Response:
        image, png = Image.fromarray(easel.labels(find(key))), io.BytesIO()
        image.putpalette([level for colour in COLOURS.values() for level in colour])
        image.save(png, "PNG", transparency=0, compress_level=1, bits=8)
        return Response(png.getvalue(), mimetype="image/png", headers={"Picture-State": album[key].state})

    @routes.post("/pictures/<key>/accept")
    def accept(key: str) -> Response:
        easel.accept(find(key), _posted().revision)
        return mask(key)

    @routes.post("/pictures/<key>/withdraw")
    def withdraw(key: str) -> Response:
        easel.withdraw(find(key))
        return mask(key)

    @routes.post("/training")
    def train() -> Response:
        nonlocal training
        if not any(picture.mask_path.exists() for picture in album.values()):
            raise UserError("accept at least one picture first")
        with starting:
            if not (training and training.running):
                training = Training(output)
                training.start(list(album.values()), steps)
        return progress()

    @routes.get("/training")
    def progress() -> Response:
        return jsonify(training and _shown(training))

    @routes.get("/training/<key>.jpg")
    def tried(key: str) -> Response:
        found = [own.jpeg for own in (training.tried if training else ()) if own.picture.key == key]
        return Response(found[0], mimetype="image/jpeg") if found else abort(404, "This picture was not tried.")

    @routes.errorhandler(CorruptFrame)
    @routes.errorhandler(OSError)
    def cannot(error: Exception) -> tuple[Response, int]:
        return jsonify(error=str(error)), 400

    app = new_app()
    app.register_blueprint(routes)
    return app


def _posted() -> Work:
    try:
        return Work.model_validate_json(request.get_data())
    except ValidationError as error:
        raise UserError(explain(error)) from None


def _shown(training: Training) -> dict[str, Any]:
    tried = [{"key": own.picture.key, "name": own.picture.name, "caption": own.caption} for own in training.tried]
    return vars(training) | {"output": None, "tried": tried}
