"""The region editor's page, and what it asks of the box."""

import threading
import time
from typing import Any

import numpy as np
import shapely
from flask import Blueprint, Response, abort, jsonify, render_template, request

from edge.arrays import at_most
from edge.capture.current import current_shot
from edge.capture.decode import CorruptFrame, Frame, encode_jpeg
from edge.config.editing import save_camera
from edge.config.schema import CameraConfig, validate
from edge.errors import UserError
from edge.setup.anchoring import anchor, anchor_redrawn
from edge.web.box import BoxSource

_KEYS = ("roi", "barrier", "upstream", "ground_points", "full_at")
_FRAME_PX = 1280
_FRESH_SECONDS = 2


class _Frames:
    """One capture at a time, and none within seconds of the last, so that a busy page cannot crowd a camera."""

    def __init__(self, source: BoxSource) -> None:
        self._source, self._lock = source, threading.Lock()
        self._last: tuple[str, float, bytes] = ("", 0.0, b"")
        self.shown: dict[str, bytes] = {}
        """The picture that each camera's editor was last sent."""

    def take(self, site: str, camera: CameraConfig) -> bytes:
        if not self._lock.acquire(timeout=_FRESH_SECONDS):
            raise UserError("another picture is being taken; try again in a moment")
        try:
            if self._last[0] != camera.name or time.monotonic() - self._last[1] > _FRESH_SECONDS:
                data = self._capture(site, camera)
                self._last = (camera.name, time.monotonic(), data)
            return self._last[2]
        finally:
            self._lock.release()

    def _capture(self, site: str, camera: CameraConfig) -> bytes:
        # Only one process can open a USB camera, and the daemon must not find it taken.
        if camera.is_usb and (kept := self._source.newest_jpeg(camera.name)):
            return kept
        shot = current_shot(site, camera)
        if shot is None or shot.failure:
            raise UserError(shot.failure if shot else "the drop folder holds no pictures yet")
        return shot.data


def editor(source: BoxSource) -> Blueprint:
    routes, watched, frames = (
        Blueprint("editor", __name__, url_prefix="/sites/<site>/<name>"),
        source.watched,
        _Frames(source),
    )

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
        try:
            picture = Frame.parse(frames.take(site, find(site, name)))
            small = encode_jpeg(picture.pixels(at_most(picture.size_wh, _FRAME_PX)), 75)
            frames.shown[name] = picture.data
            return Response(small, mimetype="image/jpeg")
        except CorruptFrame as error:
            raise UserError(str(error)) from None

    @routes.post("/preview")
    def preview(site: str, name: str) -> Response:
        table = {key: value for key, value in _posted().items() if value is not None}
        return jsonify(_preview(validate(CameraConfig, {"name": find(site, name).name, "source": name, **table})))

    @routes.post("/region")
    def save(site: str, name: str) -> Response:
        before = find(site, name)
        save_camera(watched.path, before.name, _posted())
        camera = find(site, name)
        if name in frames.shown:
            anchor_redrawn(watched.current().data_dir, before, camera, frames.shown[name])
        return jsonify(_drawing(camera))

    @routes.post("/accept-view")
    def accept(site: str, name: str) -> Response:
        camera = find(site, name)
        anchor(watched.current().data_dir, camera, frames.take(site, camera))
        return jsonify({})

    return routes


def _posted() -> dict[str, Any]:
    table = request.get_json()
    if not isinstance(table, dict) or not set(table) <= set(_KEYS):
        raise UserError(f"the editor sets only {', '.join(_KEYS)}")
    return table


def _drawing(camera: CameraConfig) -> dict[str, Any]:
    ground = [vars(point) for point in camera.ground_points or ()] or None
    return {key: getattr(camera, key) for key in _KEYS} | {"ground_points": ground}


def _preview(camera: CameraConfig) -> dict[str, Any]:
    geometry = camera.geometry
    if geometry is None:
        raise UserError("draw a region and a barrier")
    found: dict[str, Any] = {"catchment": shapely.get_coordinates(geometry.catchment).round(4).tolist()}
    if plane := geometry.plane:
        step, lines = plane.grid(geometry.catchment)
        area = plane.on_water(geometry.catchment).area
        found |= {"grid": np.round(lines, 4).tolist(), "grid_m": step, "area_m2": area, "error_m": plane.error_m}
    return found
