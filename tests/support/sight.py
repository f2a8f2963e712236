"""Cameras with the real pipeline and no daemon, and small models that see well, badly or not at all."""

import numpy as np
import onnx
from onnx import numpy_helper

from benchmarks.trust.camera import Camera
from edge.capture.decode import encode_jpeg
from edge.segment.manifest import Manifest
from edge.simulate.river import draw_river
from export.appearance import record_unlabelled
from export.kinds.colour import CLASSES, build_colour_model
from export.package import Draft
from tests.support.labels import SITE
from tests.support.site import COLOUR_MODEL


def taught(path, images):
    """The colour model, with statistics from these frames, as `export --frames` records them."""
    manifest = Manifest(kind="yolov8", classes=list(CLASSES), size=960)
    draft = Draft(manifest, {"fp32/model.onnx": build_colour_model().SerializeToString()})
    record_unlabelled(draft, images)
    draft.write(path)
    return path


def quantised_to_nothing(path):
    """A plain ONNX whose boxes and scores share one 8-bit scale, which rounds every score to 0."""
    model = build_colour_model()
    next(node for node in model.graph.node if "output0" in node.output).output[0] = "exact"
    model.graph.initializer.append(numpy_helper.from_array(np.array(40000 / 255, np.float32), "step"))
    model.graph.node.append(onnx.helper.make_node("QuantizeLinear", ["exact", "step"], ["bytes"]))
    model.graph.node.append(onnx.helper.make_node("DequantizeLinear", ["bytes", "step"], ["output0"]))
    onnx.save(model, path)
    return path


def show(camera, image):
    return camera.read(encode_jpeg(image, 92)).reading


def river_camera(fill=0.9, frames=2, model=COLOUR_MODEL):
    """One that has measured some frames of the drawn river."""
    camera = Camera(model, SITE)
    for seed in range(frames):
        assert show(camera, draw_river(fill, seed)).status == "ok"
    return camera
