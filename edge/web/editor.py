"""The region editor's page, and what it asks of the box."""

import json
import logging
from collections.abc import Callable
from typing import Any

import numpy as np
import shapely
from flask import Blueprint, Response, abort, jsonify, render_template, request

from edge.arrays import at_most
from edge.capture.decode import CorruptFrame, Frame, encode_jpeg
from edge.config.editing import save_camera
from edge.config.reloading import WatchedConfig
from edge.config.schema import CameraConfig
from edge.config.section import Section, validate
from edge.config.standalone import standalone_camera
from edge.errors import UserError
from edge.setup.anchoring import NewView
from edge.web.snapshots import Snapshots

log = logging.getLogger(__name__)

_KEYS = ("roi", "barrier", "upstream", "ground_points", "full_at")
_UNDRAWN = {"roi": "all", "barrier": "none"}
"""Once one of these is drawn, the preview shows the other as this, and so it is saved."""
_FRAME_PX = 1920


class _Terms(Section):
    """What a page sends beside the keys that it changes."""

    was: dict[str, Any] = {}  # noqa: RUF012 (pydantic copies it)
    """The keys as the page last had them."""
    picture: str | None = None
    accept_view: bool = False
    ground_is_right: bool = False


class _Question(UserError):
    """The user must decide something first. `details` tell the page what."""

    def __init__(self, text: str, **details: object) -> None:
        super().__init__(text)
        self.details = details


def editor(watched: WatchedConfig, newest_kept: Callable[[str], bytes | None]) -> Blueprint:
    routes = Blueprint("editor", __name__, url_prefix="/sites/<site>/<name>")
    snapshots = Snapshots(newest_kept)

    def find(site: str, name: str) -> CameraConfig:
        config = watched.current()
        if site != config.site or name not in (camera.name for camera in config.cameras):
            abort(404, "There is no such camera.")
        return config.camera(name)

    @routes.get("/region")
    def page(site: str, name: str) -> str:
        return render_template("editor.html", where={"site": site, "name": name}, drawing=_drawing(find(site, name)))

    @routes.post("/frame")
    def frame(site: str, name: str) -> Response:
        token, data = snapshots.take(site, find(site, name))
        try:
            picture = Frame.parse(data)
            small = encode_jpeg(picture.pixels(at_most(picture.size_wh, _FRAME_PX)), 75)
        except CorruptFrame as error:
            raise UserError(str(error)) from None
        return Response(small, mimetype="image/jpeg", headers={"Picture-Token": token})

    @routes.post("/preview")
    def preview(site: str, name: str) -> Response:
        find(site, name)
        keys = {key: value for key, value in _posted()[0].items() if value is not None}
        return jsonify(_preview(standalone_camera(**_UNDRAWN | keys)))

    @routes.post("/region")
    def save(site: str, name: str) -> Response:
        changes, terms = _posted()
        is_redrawn, data_dir = bool(changes.keys() & _UNDRAWN.keys()), watched.current().data_dir
        before, view = find(site, name), None
        if terms.accept_view or (is_redrawn and terms.picture):
            view = _new_view(before, snapshots.shown(before, terms.picture or ""), needed=terms.accept_view)
        keeps_ground = changes.get("ground_points", before.ground_points) and before.ground_points
        if view and keeps_ground and not terms.ground_is_right and view.has_moved(data_dir):
            text = "the camera has moved. Put each ground point on its place in this picture, and confirm them"
            raise _Question(text, confirm_ground=True)

        def merged(saved: CameraConfig) -> dict[str, Any]:
            now = _drawing(saved)
            if clashes := [key for key, new in changes.items() if now[key] not in (terms.was.get(key, now[key]), new)]:
                raise _Question("somebody else has changed this meanwhile", conflicts=clashes, drawing=now)
            return {key: word for key, word in _UNDRAWN.items() if is_redrawn and now[key] is None} | changes

        save_camera(watched.path, before.name, merged)
        camera = find(site, name)
        if view:
            view.anchor(data_dir, camera.geometry)
        return jsonify(_drawing(camera))

    @routes.errorhandler(_Question)
    def ask(question: _Question) -> tuple[Response, int]:
        return jsonify(error=str(question), **question.details), 409

    return routes


def _posted() -> tuple[dict[str, Any], _Terms]:
    table = request.get_json()
    if not isinstance(table, dict) or not set(table) <= {*_KEYS, *_Terms.model_fields}:
        raise UserError(f"the editor sets only {', '.join(_KEYS)}")
    changes = {key: table.pop(key) for key in _KEYS if key in table}
    return changes, validate(_Terms, table)


def _new_view(camera: CameraConfig, picture: bytes, *, needed: bool) -> NewView | None:
    """A new region belongs to the picture on which it was drawn. If that is unfit, the next good frame anchors it."""
    try:
        return NewView(camera, picture)
    except UserError as error:
        if needed:
            raise
        log.warning("%s: %s", camera.name, error)
        return None


def _drawing(camera: CameraConfig) -> Any:
    """In plain lists, as a page sends them."""
    ground = [point.model_dump(exclude_none=True) for point in camera.ground_points or ()] or None
    return json.loads(json.dumps({key: getattr(camera, key) for key in _KEYS} | {"ground_points": ground}))


def _preview(camera: CameraConfig) -> dict[str, Any]:
    geometry = camera.geometry
    assert geometry
    found: dict[str, Any] = {"catchment": shapely.get_coordinates(geometry.catchment).round(4).tolist()}
    if plane := geometry.plane:
        step, lines = plane.grid(geometry.catchment)
        area = plane.on_water(geometry.catchment).area
        found |= {"grid": np.round(lines, 4).tolist(), "grid_m": step, "area_m2": area, "error_m": plane.error_m}
    return found
