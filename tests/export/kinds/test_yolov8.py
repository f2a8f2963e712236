import os
import shutil
import zipfile
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
import pytest
import torch

from benchmarks.speed.ultralytics_peer import export_as
from benchmarks.trust.material import BOAT_AT_EDGE, BOAT_FRAMES
from edge.arrays import area, iou, size_of
from edge.errors import UserError
from edge.measure.geometry import Geometry
from edge.measure.layout import lay_out
from edge.segment.archive import open_archive
from edge.segment.kinds import yolov8
from edge.segment.model import load_model
from export.kinds.job import Job
from export.kinds.yolov8 import finetune
from export.kinds.yolov8.checkpoint import load_checkpoint, predict
from export.kinds.yolov8.convert import Converter
from export.kinds.yolov8.lean import LeanYolo
from export.labels.frames import load_frames
from export.labels.reader import read_labels
from tests.support.checkpoints import untrained
from tests.support.site import interceptor

ROLES = ["trash", "water", "barrier"]


@pytest.mark.long
def test_agreeing_on_empty_masks_is_written_but_called_unverified(tmp_path):
    result = interceptor("export", untrained(tmp_path / "a.pt"), "-o", tmp_path / "a.model")
    assert "UNVERIFIED" in result.stderr
    assert {name: own.agreement for name, own in open_archive(tmp_path / "a.model").manifest.variants.items()} == {
        "fp32": None
    }


def test_unsuitable_checkpoints_are_refused_by_name(tmp_path):
    with pytest.raises(UserError, match="cat, dog"):
        Converter(untrained(tmp_path / "a.pt", ["cat", "dog"]))
    with pytest.raises(UserError, match="segmentation"):
        Converter(untrained(tmp_path / "a.pt", architecture="yolov8n.yaml"))
    with pytest.raises(UserError, match="interceptor export"):
        load_model(tmp_path / "a.pt")


def test_a_checkpoint_cannot_run_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    torch.save({"model": Trap()}, tmp_path / "a.pt")
    with pytest.raises(UserError, match="refused"):
        load_checkpoint(tmp_path / "a.pt")
    assert not (tmp_path / "sprung").exists()


def test_a_checkpoint_saved_with_dill_says_what_to_do(tmp_path):
    with zipfile.ZipFile(untrained(tmp_path / "a.pt")) as plain, zipfile.ZipFile(tmp_path / "b.pt", "w") as dilled:
        for name in plain.namelist():  # Where pickle names the type `set`, dill writes a call that looks it up.
            call = b"cdill._dill\n_load_type\nX\x03\0\0\0set\x85R"
            dilled.writestr(name, plain.read(name).replace(b"c__builtin__\nset\n", call))
    with pytest.raises(UserError, match=r"saved with dill.*torch\.save"):
        load_checkpoint(tmp_path / "b.pt")


@pytest.mark.parametrize("architecture", ["yolov8n-seg.yaml", "yolo11n-seg.yaml", "yolo26n-seg.yaml"])
def test_the_lean_network_gives_ultralytics_outputs(tmp_path, architecture):
    network = load_checkpoint(untrained(tmp_path / "a.pt", architecture=architecture)).model
    torch.manual_seed(0)
    pixels = torch.randint(0, 255, (1, 96, 160, 4), dtype=torch.uint8)
    floats = pixels[..., :3].permute(0, 3, 1, 2) / 255
    with torch.no_grad():
        for layer in network.modules():  # Without real statistics, the signal fades to nothing.
            layer.momentum = 1.0
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.bias += 0.5  # Nearer to linear, so that no error grows from layer to layer.
        network.train()(floats)
        (expected, prototypes), _ = network.eval().fuse(verbose=False)(floats)
        scores = expected[0, 4:7].amax(0)
        confidence = float(scores.sort().values[-60:-58].mean())
        lean = LeanYolo(network, confidence)
        found, lean_prototypes, covered = lean(pixels, torch.ones(3))
        some, _, _ = lean(pixels, torch.tensor([1.0, 0, 0]))
        nothing, _, least = lean(pixels, torch.zeros(3))
    assert torch.allclose(found[0], expected[0][:, scores > confidence], atol=0.02)
    assert torch.allclose(some[0], expected[0][:, expected[0, 4] > confidence], atol=0.02)
    assert covered.tolist() == [0, 0, 160, 96]
    assert (least.tolist(), nothing.shape[2]) == ([152, 88, 160, 96], 0)
    assert torch.allclose(lean_prototypes[0, 1:-1, 1:-1], prototypes[0].permute(1, 2, 0)[1:-1, 1:-1], atol=0.01)
    assert prototypes.std() > 0.1

    head, features = lean.network.model[-1], torch.randn(1, 64, 12, 20)
    whole, part = (head.proto(features, *map(torch.tensor, ends)) for ends in ([[0, 0], [20, 12]], [[4, 2], [15, 11]]))
    assert torch.allclose(part[0, 4:-4, 4:-4], whole[0, 8:18, 12:26], atol=1e-3)


def test_finetuning_resumes_where_it_stopped(drawn, tmp_path, monkeypatch):
    dataset = read_labels(drawn)
    job, epochs, copy = Job(dataset, dataset.samples[:4], tmp_path), [], shutil.copyfile

    def stop_after_one(source, target):
        epochs.append(torch.load(source, weights_only=False)["epoch"])
        if epochs == [0, 1]:
            raise KeyboardInterrupt
        return copy(source, target)

    monkeypatch.setattr(finetune.shutil, "copyfile", stop_after_one)
    with pytest.raises(KeyboardInterrupt):
        finetune.finetune(job, "yolov8n-seg.yaml", 3, 64)
    done = finetune.finetune(job, "yolov8n-seg.yaml", 3, 64)
    monkeypatch.undo()
    assert epochs == [0, 1, 1, 2]
    arguments = load_checkpoint(done).ckpt["train_args"]
    assert {key: arguments[key] for key in finetune.RECIPE} == finetune.RECIPE


@pytest.fixture(scope="module")
def exported(checkpoint, standin, tmp_path_factory):
    path = tmp_path_factory.mktemp("exported") / "river.model"
    interceptor("export", checkpoint, "-o", path, "--frames", standin / "images")
    return path


@pytest.mark.long
def test_frames_bring_faster_variants_and_a_measured_margin(exported):
    manifest = open_archive(exported).manifest
    assert all(manifest.variants[name].enabled for name in ("fp32", "fp16", "int8"))
    assert manifest.variants["fp32"].agreement.iou > 0.995
    assert (manifest.margin_agreement.frames > 10, manifest.trained_on.split) == (True, "split_60_40")
    assert load_model(exported, "cpu", "fp16").variant == "fp16"
    assert manifest.variants["int8"].agreement.iou > 0.95


@pytest.mark.long
def test_an_export_that_disagrees_is_refused(checkpoint, standin, monkeypatch):
    logits = yolov8._logits
    monkeypatch.setattr(yolov8, "_logits", lambda *arguments: logits(*arguments)[::-1])
    with pytest.raises(UserError, match="disagrees"):
        Converter(checkpoint).convert(load_frames(standin / "images/loc1", 1280)[:2])


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.long
def test_a_plain_onnx_gives_what_ultralytics_gets_from_it(checkpoint, standin, tmp_path, dynamic):
    from ultralytics import YOLO

    path = export_as(load_checkpoint(checkpoint), tmp_path, format="onnx", imgsz=1280, dynamic=dynamic)
    image = load_frames(standin / "images/loc1", 1280)[0]
    theirs = predict(YOLO(path, task="segment"), image[..., ::-1].copy(), ROLES, (1280, 960), imgsz=1280)
    ours = load_model(path).segment(image)
    assert min(iou(ours.trash, theirs.trash), iou(ours.barrier, theirs.barrier)) > 0.995


@pytest.mark.long
def test_our_plain_onnx_runs_in_ultralytics_and_takes_batches(checkpoint, standin, tmp_path):
    from ultralytics import YOLO

    path, image = tmp_path / "river.onnx", load_frames(standin / "images/loc1", 1280)[0]
    Converter(checkpoint).write_plain(path, [image])
    theirs = predict(YOLO(path, task="segment"), image[..., ::-1].copy(), ROLES, (1280, 960), imgsz=1280)
    assert iou(load_model(path).segment(image).trash, theirs.trash) > 0.995
    outputs = onnxruntime.InferenceSession(path).run(None, {"images": np.zeros((3, 3, 32, 64), np.float32)})
    assert [output.shape for output in outputs] == [(3, 39, 42), (3, 32, 8, 16)]


@pytest.mark.long
def test_real_frames_match_ultralytics_and_reach_the_broker(real_data, checkpoint, exported, site, broker):
    frames = {path.read_bytes(): path for path in sorted(real_data.glob("data/jakarta/frames/*2018-05-08*"))}
    for data, path in frames.items():  # One file is there twice.
        site.upload(f"{path.stem[-4:]}/{path.name}", data)
    regions = {"all": None, "crop": ((0.1, 0.5), (0.9, 0.5), (0.9, 1), (0.1, 1))}
    cameras = [
        {"name": f"{name}-{view}", "source": f"uploads/{view}", "roi": roi or "all", "barrier": "none"}
        for name, roi in regions.items()
        for view in ("cam1", "cam2")
    ]
    subscriber = broker.start().subscribe()
    site.configure(*cameras, model={"path": exported, "variant": "fp32"}, mqtt={"url": broker.url}).once()
    readings = site.readings()
    assert sorted(subscriber.wait("reading", len(readings)), key=lambda r: (r["camera"], r["seq"])) == readings
    refused = {Path(reading["file"]).stem for reading in readings if reading["status"] != "ok"}
    assert all(name.endswith(BOAT_FRAMES) or name.endswith(BOAT_AT_EDGE) for name in refused), refused

    yolo, totals = load_checkpoint(checkpoint), np.zeros((2, 2))
    for whole, crop in zip(readings[: len(frames)], readings[len(frames) :], strict=True):
        if Path(whole["file"]).stem in refused:
            continue
        image = cv2.imread(real_data / "data/jakarta/frames" / whole["file"])
        trash = predict(yolo, image, ROLES, size_of(image), imgsz=1280, retina_masks=True).trash
        theirs = np.array([area(trash & lay_out(Geometry(roi), size_of(image)).region) for roi in regions.values()])
        totals += [np.abs(theirs - (whole["in_system_px"], crop["in_system_px"])), theirs]
    errors = totals[0] / totals[1]
    print(f"area error over {len(readings) // 2} frames: {errors[0]:.2%} whole, {errors[1]:.2%} cropped")
    assert (errors < (0.02, 0.05)).all()
