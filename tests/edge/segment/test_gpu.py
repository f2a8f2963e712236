"""What is asked of ONNX Runtime on a GPU. The GPU is pretended: each session runs on the CPU."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from edge.arrays import Rect
from edge.segment import model as loading
from edge.segment import runtime
from edge.segment.model import load_model
from edge.segment.shapes import MOST_SESSIONS
from tests.edge.segment.test_model import PICTURE, altered, packed
from tests.support.site import COLOUR_MODEL


class PretendedSession(onnxruntime.InferenceSession):
    def __init__(self, graph, options, providers):
        super().__init__(graph, options, providers=["CPUExecutionProvider"])
        self.asked = dict(providers)
        self.shapes = []
        self.tf32_override = os.environ.get("NVIDIA_TF32_OVERRIDE")
        self.built_engine = False
        if settings := self.asked.get("TensorrtExecutionProvider"):
            engine = Path(settings["trt_engine_cache_path"], "model.engine")
            self.built_engine = not engine.exists()
            engine.touch()

    def get_providers(self):
        return list(self.asked)

    def run_with_iobinding(self, binding):
        super().run_with_iobinding(binding)
        self.shapes.append(binding.get_outputs()[1].shape())


@pytest.fixture
def sessions(monkeypatch, tmp_path):
    made = []
    monkeypatch.setenv("CACHE_DIRECTORY", str(tmp_path / "cache"))
    monkeypatch.setenv("NVIDIA_TF32_OVERRIDE", "1")
    monkeypatch.setattr(loading, "unavailable", lambda _: None)
    monkeypatch.setattr(runtime, "_session", lambda *arguments: made.append(PretendedSession(*arguments)) or made[-1])
    return made


@pytest.mark.parametrize(("variant", "tensor_cores"), [("fp32", 0), ("fp16", 1)])
def test_fp16_keeps_its_tensor_cores_and_nothing_uses_tf32(sessions, tmp_path, variant, tensor_cores):
    load_model(packed(tmp_path / "m", fp16=COLOUR_MODEL.read_bytes()), "tensorrt", variant)
    [session] = sessions
    assert session.asked["CUDAExecutionProvider"]["use_tf32"] == tensor_cores
    assert session.tf32_override == "0"


@pytest.mark.parametrize("broken", [altered("confident", np.nan), b"not a graph"], ids=["nan", "does not load"])
def test_a_broken_fp16_does_not_cause_new_engines_at_each_start(sessions, tmp_path, broken):
    path = packed(tmp_path / "m", fp16=broken)
    load_model(path, "tensorrt")
    assert all(session.built_engine for session in sessions)
    sessions.clear()
    assert load_model(path, "tensorrt").variant == "fp32"
    assert not any(session.built_engine for session in sessions)


def test_a_plain_dynamic_onnx_gets_one_engine_for_every_crop(sessions):
    load_model(COLOUR_MODEL, "tensorrt")
    settings = sessions[-1].asked["TensorrtExecutionProvider"]
    assert settings["trt_profile_min_shapes"] == "images:1x3x32x32"
    assert settings["trt_profile_max_shapes"] == "images:1x3x960x960"


@pytest.mark.parametrize("cameras", [1, 2, MOST_SESSIONS, MOST_SESSIONS + 2])
def test_cameras_with_different_crops_keep_their_plans(sessions, tmp_path, cameras):
    model = replace(load_model(packed(tmp_path / "m"), "cuda"), margin=0)
    crops = [Rect(384, 192, 512 + 32 * camera, 256) for camera in range(cameras)]
    for crop in crops * 2:
        model.segment(PICTURE, crop)
    for session in sessions:
        session.shapes.clear()
    for crop in crops * 2:
        assert Rect.around(model.segment(PICTURE, crop).trash) == (400, 202, 480, 242)
    assert len(sessions) == min(cameras, MOST_SESSIONS)
    replanning = [session for session in sessions if len(set(map(tuple, session.shapes))) > 1]
    assert len(replanning) == (cameras > MOST_SESSIONS)
