import gc
import json
import weakref
import zipfile
from dataclasses import replace

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from edge import model_cache
from edge.arrays import Rect, area
from edge.capture.decode import Frame
from edge.capture.shot import Shot
from edge.errors import UserError
from edge.pipeline import Pipeline
from edge.segment import gpu, runtime, tensorrt
from edge.segment.archive import PROBE_IMAGE, PROBE_TRASH, open_archive
from edge.segment.classes import find_roles
from edge.segment.manifest import Manifest, Variant
from edge.segment.model import load_model
from edge.simulate.river import BOOM, TRASH
from export.kinds.colour import CLASSES, build_colour_model
from export.package import Draft
from tests.support.site import COLOUR_MODEL, painted, png, river_jpeg

PICTURE = painted((TRASH, 400, 202, 480, 242), (BOOM, 0, 402, 960, 418))
CORNERS = 4
"""Upsampling rounds off one pixel at each corner of a rectangle."""
no_gpu = pytest.mark.skipif(gpu.find_gpu() is not None, reason="needs a machine without a GPU")


def altered(name, value):
    model = build_colour_model()
    tensor = next(tensor for tensor in model.graph.initializer if tensor.name == name)
    tensor.CopyFrom(numpy_helper.from_array(np.full(tensor.dims, value, np.float32), name))
    return model.SerializeToString()


def packed(path, **graphs):
    graphs = {"fp32": COLOUR_MODEL.read_bytes(), **graphs}
    manifest = Manifest(kind="yolov8", classes=list(CLASSES), size=960, variants=dict.fromkeys(graphs, Variant()))
    draft = Draft(manifest, {f"{name}/model.onnx": graph for name, graph in graphs.items()})
    draft.add_array(PROBE_IMAGE, PICTURE[170:298, 384:512])
    draft.add_array(PROBE_TRASH, (PICTURE[170:298, 384:512] == TRASH).all(2))
    draft.write(path)
    return path


def test_the_shipped_demo_model_is_what_its_source_builds():
    assert onnx.load(COLOUR_MODEL) == build_colour_model()


@pytest.mark.parametrize("focus", [None, Rect(390, 190, 500, 420)])
def test_masks_land_exactly_with_and_without_a_crop(focus):
    found = load_model(COLOUR_MODEL).segment(PICTURE, focus)
    assert Rect.around(found.trash) == (400, 202, 480, 242)
    assert area(found.trash) == 80 * 40 - CORNERS
    assert found.barrier[402:418, 400:480].all()


def test_a_static_onnx_is_padded_to_its_own_shape(tmp_path):
    model = build_colour_model()
    for dimension in model.graph.input[0].type.tensor_type.shape.dim[2:]:
        dimension.dim_value = 960
    onnx.save(model, tmp_path / "static")
    assert area(load_model(tmp_path / "static").segment(PICTURE, Rect(390, 190, 500, 250)).trash) == 3200 - CORNERS


def test_a_reading_counts_in_the_source_frames_pixels(site):
    site.configure({"roi": "all", "barrier": "none"})
    [reading] = site.analyze(site.upload("big.png", png(PICTURE.repeat(2, 0).repeat(2, 1))))
    assert (reading["in_system_px"], reading["width"], reading["height"]) == (4 * (3200 - CORNERS), 1920, 1080)
    assert reading["coverage"] == pytest.approx((3200 - CORNERS) / (960 * 540), abs=1e-6)


def test_a_cpu_takes_int8_unless_it_fails_the_probe(tmp_path):
    good = COLOUR_MODEL.read_bytes()
    assert load_model(packed(tmp_path / "m", int8=good, fp16=good), "cpu").variant == "int8"
    assert load_model(tmp_path / "m", "cpu", "fp32").variant == "fp32"
    model = load_model(packed(tmp_path / "m", int8=altered("confident", 0)), "cpu")
    assert (model.variant, "probe" in model.warnings[0]) == ("fp32", True)
    with pytest.raises(UserError, match="probe"):
        load_model(packed(tmp_path / "m", fp32=altered("confident", 0)))


def test_nan_is_refused_and_never_an_empty_river(tmp_path):
    (tmp_path / "m").write_bytes(altered("confident", np.nan))
    with pytest.raises(UserError, match="NaN"):
        load_model(tmp_path / "m")


@no_gpu
@pytest.mark.parametrize("device", ["cuda", "tensorrt"])
def test_a_named_device_that_is_missing_is_an_error(device):
    with pytest.raises(UserError, match="no NVIDIA GPU"):
        load_model(COLOUR_MODEL, device)


@no_gpu
def test_a_gpu_session_that_silently_runs_on_the_cpu_is_found_out(monkeypatch, tmp_path):
    monkeypatch.setenv("CACHE_DIRECTORY", str(tmp_path))
    monkeypatch.setattr(gpu, "find_gpu", lambda: gpu.Gpu("pretended", 99, 99000))
    monkeypatch.setattr(gpu, "tensorrt_version", lambda: 100000)
    model = load_model(COLOUR_MODEL)
    assert (model.device, len(model.warnings)) == ("cpu", 2)
    assert not list((tmp_path / "tensorrt").iterdir())  # What failed to load is not kept for the next start.
    with pytest.raises(UserError, match="cuda"):
        load_model(COLOUR_MODEL, "cuda")


def test_tensorrt_engines_are_kept_apart_by_weights(monkeypatch, tmp_path):
    monkeypatch.setenv("CACHE_DIRECTORY", str(tmp_path))

    def folder(path):
        settings = tensorrt.options(open_archive(path).digest, "fp16/model.onnx", (1, 960, 960, 3), "1.32")
        return settings["trt_engine_cache_path"]

    first, same = (folder(packed(tmp_path / name, fp16=altered("confident", 1))) for name in "ab")
    assert first == same != folder(packed(tmp_path / "a", fp16=altered("confident", 0.5)))


def rezip(path, compression=zipfile.ZIP_STORED, **changes):
    with zipfile.ZipFile(path) as old:
        members = {name: old.read(name) for name in old.namelist()}
    members["manifest.json"] = json.dumps(json.loads(members["manifest.json"]) | changes)
    with zipfile.ZipFile(path, "w", compression) as new:
        for name, data in members.items():
            new.writestr(name, data)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda path: path.unlink(), "cannot read"),
        (lambda path: path.write_bytes(b"hello"), "cannot load"),
        (lambda path: path.write_bytes(path.read_bytes()[:3000]), "cut short"),
        (lambda path: path.write_bytes(path.read_bytes().replace(b"AveragePool", b"AverageFool")), "damaged"),
        (lambda path: rezip(path, zipfile.ZIP_DEFLATED), "uncompressed"),
        (lambda path: rezip(path, format=99), "newer"),
        (lambda path: rezip(path, kind="os:system"), "unknown"),
        (lambda path: rezip(path, size=10**6), "size"),
        (lambda path: rezip(path, classes=["cat", "dog", "water"]), "cat, dog, water"),
    ],
)
def test_a_bad_model_file_is_refused_with_its_cause(tmp_path, spoil, words):
    spoil(packed(tmp_path / "m"))
    with pytest.raises(UserError, match=words):
        load_model(tmp_path / "m")


def test_a_replaced_model_is_taken_up_unless_it_is_bad(site):
    path = packed(site.folder / "river.model")
    config = site.configure({}, {"name": "south"}, model=path).load()
    pipeline = Pipeline(config)
    assert pipeline.models.model(config.cameras[0]) is pipeline.models.model(config.cameras[1])

    def read(seed):
        return pipeline.read(config.cameras[0], Shot("id", 0, True, river_jpeg(seed))).reading

    first = read(1)
    packed(path, fp32=altered("confident", 0))
    assert (read(2).model, "keeping the old model" in pipeline.models.warnings[0]) == (first.model, True)
    packed(path, int8=COLOUR_MODEL.read_bytes())
    assert (read(3).variant, pipeline.models.warnings) == ("int8", [])


def test_a_cached_graph_is_used_unless_it_is_damaged_or_cannot_be_written(tmp_path, monkeypatch):
    image, loaded, session = Frame.parse(river_jpeg()).pixels(), [], runtime._session
    monkeypatch.setattr(runtime, "_session", lambda graph, *rest: loaded.append(graph) or session(graph, *rest))
    expected = load_model(COLOUR_MODEL).segment(image).trash

    def comes_from_cache(folder):
        assert (load_model(COLOUR_MODEL, cache=folder).segment(image).trash == expected).all()
        return loaded[-1] != COLOUR_MODEL.read_bytes()

    assert [comes_from_cache(tmp_path) for _ in range(2)] == [False, True]
    [kept] = tmp_path.iterdir()
    kept.write_bytes(kept.read_bytes()[:-1] + b"?")
    assert [comes_from_cache(folder) for folder in (tmp_path, tmp_path, kept)] == [False, True, False]


def test_bound_inputs_give_each_frames_own_answer():
    session = runtime.Runtime(open_archive(COLOUR_MODEL), "fp32", "cpu").open("model")
    for level in (0.2, 0.9):
        pixels = np.full((1, 3, 64, 64), level, np.float32)
        bound = session.run(images=session.place(pixels)), session._run_bound(session._session, {"images": pixels})
        assert all(np.array_equal(own[1], session.run(images=pixels)[1]) for own in bound)


def test_after_running_out_of_memory_the_session_is_freed_and_the_gpu_tried_again(site, monkeypatch, request):
    """The GPU is pretended: this follows only the shelf's bookkeeping."""
    config, devices, sessions = site.load(), iter(["cuda", "cpu", "cuda"]), weakref.WeakSet()

    def pretend(*arguments, **options):
        device = next(devices)
        assert device == "cuda" or not sessions
        model = replace(load_model(*arguments, **options), device=device)
        sessions.add(model.segmenter._session)
        return model

    def exhausted(**_):
        raise runtime.InferenceError("out of memory")

    gc.disable()  # The daemon never searches what it made at start, so no cycle may hold the session.
    request.addfinalizer(gc.enable)
    monkeypatch.setattr(model_cache, "load_model", pretend)
    monkeypatch.setattr(model_cache, "GPU_RETRY_SECONDS", 0)
    pipeline, [camera] = Pipeline(config), config.cameras
    pipeline.models.model(camera).segmenter._session.run = exhausted
    readings = [pipeline.read(camera, Shot(str(n), 0, True, river_jpeg(n))).reading for n in range(3)]
    assert [(r.status, r.device) for r in readings] == [("error", "cuda"), ("ok", "cpu"), ("ok", "cuda")]


def test_classes_are_found_by_name():
    roles = {
        "floating_trash_outside_system": "trash",
        "Plastics": "trash",
        "general_trashbag": "trash",
        "trash behind barrier": "trash",
        "TrashBarrier": "barrier",
        "open water": "water",
        "water_hyacinth": None,
        "river bank": None,
        "non-trash": None,
        "glitter": None,
    }
    assert find_roles(list(roles)) == list(roles.values())
    assert find_roles(["water", "trash", "boom"], "Water") == ["trash", None, "barrier"]
