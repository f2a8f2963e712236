"""Choosing stored pictures for a person to label, and drafting their labels."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
import shapely
from tqdm import tqdm

from edge.arrays import Array, Mask, SizeWH, at_most
from edge.capture.decode import CorruptFrame, Frame
from edge.checks.checker import FrameChecker, Unmeasurable, check_picture
from edge.checks.thumbnail import Thumbnail
from edge.config.schema import CameraConfig, Config
from edge.errors import UserError
from edge.measure.geometry import Geometry
from edge.measure.layout import lay_out
from edge.segment.model import Model, load_model
from edge.store.database import read_only
from edge.store.history import kept_pictures

MODEL_LABELLED = "model-labelled"
_OFFERED = ("ok", "unconfigured", "unfamiliar")
_CONSIDERED = 300
_LEAST_PX = 12


def offer_frames(config: Config, camera: CameraConfig, folder: Path, count: int) -> list[Path]:
    """Unfamiliar pictures come first. Those already in the folder count as chosen, so a second call brings others."""
    with read_only(config.data_dir) as db:
        stored = [(config.data_dir / path, reading) for reading, path in kept_pictures(db, camera.name)]
    usable = {path: r.coverage for path, r in stored if r.status in _OFFERED and path.exists()}
    unfamiliar = {path for path, reading in stored if reading.status == "unfamiliar"}
    taken = [path for path in usable if (folder / path.name).exists()]
    fresh = [path for path in usable if path not in taken]
    first = _thinned([path for path in fresh if path in unfamiliar])
    others = _thinned([path for path in fresh if path not in unfamiliar])
    geometry, traits = camera.geometry or Geometry(), {}
    for path in tqdm([*taken, *first, *others], unit="picture", delay=1, disable=None):
        with suppress(CorruptFrame, Unmeasurable):
            traits[path] = _traits(Frame.parse(path.read_bytes()), geometry, usable[path])
    taken = [path for path in taken if path in traits]
    chosen = _varied({path: traits[path] for path in (*taken, *first) if path in traits}, taken, count)
    if len(chosen) < count:
        chosen += _varied(traits, taken + chosen, count - len(chosen))
    if not chosen:
        raise UserError(f"{camera.name} has no further stored day pictures; let `interceptor run` collect some")
    choice = config.model_for(camera)
    model = load_model(choice.path, choice.device, choice.variant) if choice.path else None
    folder.mkdir(parents=True, exist_ok=True)
    for path in chosen:
        frame, copy = Frame.parse(path.read_bytes()), folder / path.name
        copy.write_bytes(frame.data)
        if model and not copy.with_suffix(".json").exists():
            copy.with_suffix(".json").write_text(json.dumps(_labelme(copy.name, frame, model, geometry), indent=1))
    return [folder / path.name for path in chosen]


def _thinned(paths: list[Path]) -> list[Path]:
    return paths[:: -(-len(paths) // _CONSIDERED) or 1]


def _traits(frame: Frame, geometry: Geometry, coverage: float | None) -> list[float]:
    """How full, how bright, how contrasty and how warm. Roughness stands in for fullness without a model."""
    thumbnail = Thumbnail.of(frame.pixels(at_most(frame.size_wh, 320)), frame.size_wh)
    FrameChecker().check(check_picture(thumbnail, geometry), "")
    water = lay_out(geometry, thumbnail.size_wh).catchment
    red, _, blue = thumbnail.rgb[water].mean(0)
    grey = thumbnail.grey[water]
    return [
        coverage or 0,
        float(thumbnail.roughness[water].mean()),
        float(grey.mean()),
        float(thumbnail.grey.std()),
        red - blue,
    ]


def _varied(traits: dict[Path, list[float]], taken: list[Path], count: int) -> list[Path]:
    """The fullest first, then each time the picture least like any chosen so far."""
    if len(traits) == len(taken):
        return []
    paths, points = list(traits), np.array(list(traits.values()))
    points = (points - points.mean(0)) / (points.std(0) + 1e-9) * (1.5, 1.5, 1, 0.5, 0.5)
    chosen = [paths.index(path) for path in taken] or [int(points[:, :2].sum(1).argmax())]
    while len(chosen) < min(len(paths), len(taken) + count):
        distances = np.linalg.norm(points[:, None] - points[chosen], axis=2).min(1)
        distances[chosen] = -1
        chosen.append(int(distances.argmax()))
    return sorted(paths[index] for index in chosen[len(taken) :])


def _labelme(name: str, frame: Frame, model: Model, geometry: Geometry) -> dict[str, object]:
    size_wh = model.segmenter.grid_wh(frame.size_wh)
    layout = lay_out(geometry, size_wh)
    found = model.segment(frame.pixels(size_wh), layout.rect, water=True)
    # Trash and boom win where shapes overlap, so one outline of the river does for the water.
    masks = {"water": layout.region if geometry.roi else None, "barrier": found.barrier, "trash": found.trash}
    shapes = [
        {
            "label": label,
            "points": points.tolist(),
            "group_id": None,
            "description": MODEL_LABELLED,
            "shape_type": "polygon",
            "flags": {},
        }
        for label, mask in masks.items()
        if mask is not None
        for points in _outlines(mask & layout.region, frame.size_wh)
    ]
    return {
        "version": "5.2.1",
        "flags": {MODEL_LABELLED: True},
        "labelledBy": model.name,
        "shapes": shapes,
        "imagePath": name,
        "imageData": None,
        "imageHeight": frame.size_wh[1],
        "imageWidth": frame.size_wh[0],
    }


def _outlines(mask: Mask, frame_wh: SizeWH) -> Iterator[Array]:
    """Polygons in the frame's pixels. LabelMe has no holes, so a patch with one is cut through it."""
    contours, tree = cv2.findContours(mask.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    rings = {n: contour[:, 0] + 0.5 for n, contour in enumerate(contours) if cv2.contourArea(contour) >= _LEAST_PX}
    pending: list[shapely.Geometry] = [
        # Contours run through the middles of the outermost pixels.
        shapely.Polygon(ring, [rings[n] for n in rings if tree[0, n, 3] == number]).buffer(0.5).simplify(0.8)
        for number, ring in rings.items()
        if tree[0, number, 3] < 0
    ]
    while pending:
        for patch in shapely.get_parts(pending.pop()):
            if not isinstance(patch, shapely.Polygon) or patch.is_empty:
                continue
            if patch.interiors:
                x = shapely.Polygon(patch.interiors[0]).point_on_surface().x
                pending += [
                    patch.intersection(shapely.box(side, -9, x, len(mask) + 9)) for side in (-9, mask.shape[1] + 9)
                ]
            else:
                points = shapely.get_coordinates(patch)[:-1] * frame_wh / mask.shape[::-1]
                yield points.clip(0, frame_wh).round(1)
