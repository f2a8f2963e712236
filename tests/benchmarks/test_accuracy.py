import json
import shutil

import numpy as np
import pytest

from benchmarks.accuracy import score_model, score_predictions
from benchmarks.protocols import Deployed, Stills
from benchmarks.scoring import PAPER_WH, FrameScore, Scorer, two_class_miou
from benchmarks.sites import derive_geometry, site_geometries
from benchmarks.speed.plain_scoring import plain_score
from edge.arrays import area, iou
from edge.capture.decode import Frame, encode_jpeg
from edge.errors import UserError
from edge.measure.geometry import Geometry
from edge.measure.layout import downstream_axis, lay_out
from edge.segment.manifest import Manifest, Training
from export.kinds.colour import CLASSES
from export.labels.reader import read_labels
from export.package import Draft
from tests.support.site import COLOUR_MODEL, interceptor, png, river_jpeg


def frame(iou_in, g, p):
    return FrameScore(
        "a", {"in": iou_in, "out": 0, "water": 0, "barrier": 0}, g, g, p, 10**6, PAPER_WH[0] * PAPER_WH[1]
    )


def test_the_papers_conventions(drawn):
    scores = [frame(0, 0, 0), frame(0.5, 125_000, 100_000), frame(0.7, 125_001, 125_001), frame(0.8, 250_000, 375_000)]
    summary = Scorer(read_labels(drawn)).summarise("loc1", scores)
    expected = {
        "miou_in": 50,  # The empty frame scores 0.
        "miou_in_std": np.std([0, 50, 70, 80], ddof=1),
        "miou_in_nonempty": 200 / 3,
        "miou_small": 25,  # Upper edges are inclusive, and the empty frame is small.
        "miou_medium": 75,
        "miou_large": None,
        "hamming_pos": 0.1,  # An exact frame counts as positive, and the empty one is skipped.
        "hamming_neg": 0.5,
    }
    assert {key: summary[key] for key in expected} == pytest.approx(expected)


def test_two_class_miou_pools_pixels_and_counts_the_water():
    scores = [frame(1 / 3, 200_000, 200_000), frame(0, 0, 100_000)]
    assert two_class_miou(scores) == pytest.approx(50 * (100 / 400 + 1600 / 1900))


@pytest.mark.long
def test_peers_learn_the_models_frames_and_are_scored_on_the_others(drawn, tmp_path):
    frames = {sample.digest: "" for sample in read_labels(drawn).split("split_80_20").train}
    manifest = Manifest(kind="yolov8", classes=list(CLASSES), size=64, trained_on=Training(frames=frames))
    Draft(manifest, {"fp32/model.onnx": COLOUR_MODEL.read_bytes()}).write(tmp_path / "ours")
    options = ["--protocol", "paper", "--peers", "0.01", "--weights", "yolov8n-seg.yaml", "--json", tmp_path / "s.json"]
    interceptor("bench", "accuracy", drawn, "--model", tmp_path / "ours", *options)
    models = json.loads((tmp_path / "s.json").read_text())
    assert list(models) == ["ours", "YOLOv8-seg from yolov8n-seg.yaml", "U-Net on ResNet-18"]
    assert [summaries["loc1"]["n_frames"] for summaries in models.values()] == [2, 2, 2]


def test_scores_are_those_of_plain_pycocotools(drawn):
    dataset = read_labels(drawn)
    for sample in dataset.samples[::5]:
        prediction = np.roll(dataset.mask(sample, PAPER_WH, "in").to_mask(), 300, 1)
        region = dataset.region(dataset.location(sample), PAPER_WH).to_mask()
        score = Scorer(dataset).score(sample, prediction)
        ious, g, p = plain_score(dataset, sample, prediction, region, PAPER_WH)
        # In scaling, OpenCV rounds the other way where a pixel's centre falls exactly between two.
        assert (score.iou, score.instance_px) == (pytest.approx(ious, abs=2e-4), pytest.approx(g, rel=2e-4))
        assert score.predicted_px == p
        assert 0 < score.iou["in"] < 1
        assert score.predicted_px < area(prediction)


def test_predictions_are_final_masks_cut_to_the_region(drawn, tmp_path):
    dataset = read_labels(drawn)
    for sample in dataset.split("split_60_40").test:
        mask = dataset.mask(sample, sample.size_wh, "in").to_mask()
        mask[:20] = True  # Trash on the bank.
        (tmp_path / f"{sample.path.stem}.png").write_bytes(png(mask.view(np.uint8)))
    interceptor(
        "bench", "accuracy", drawn, "--predictions", tmp_path, "--split", "split_60_40", "--json", tmp_path / "s.json"
    )
    scores = json.loads((tmp_path / "s.json").read_text())
    assert [(name, own["miou_in"], own["hamming_neg"], own["n_frames"]) for name, own in scores.items()] == [
        ("loc1", 100, 0, 4),
        ("loc2", 100, 0, 4),
    ]
    with pytest.raises(UserError, match=r"no prediction named 1750000000_PTM1\.png"):
        score_predictions(dataset, None, tmp_path)


@pytest.mark.parametrize("protocol", ["deployed", "paper"])
@pytest.mark.parametrize("known_by", ["content", "split"])
def test_frames_that_were_learned_from_are_left_out_and_counted(drawn, tmp_path, protocol, known_by):
    dataset = read_labels(drawn)
    frames = {sample.digest: "renamed" for sample in dataset.split("split_80_20").train}
    training = Training(frames=frames) if known_by == "content" else Training(split="split_80_20")
    manifest = Manifest(kind="yolov8", classes=list(CLASSES), size=960, trained_on=training)
    Draft(manifest, {"fp32/model.onnx": COLOUR_MODEL.read_bytes()}).write(tmp_path / "m")
    for summary in score_model(dataset, "split_60_40", tmp_path / "m", protocol).values():
        assert (summary["n_frames"], summary["n_learned"]) == (2, 2)
        # The paper's rule takes "up" for downstream at these locations, and the drawn mat lies above the boom.
        assert summary["miou_in"] > 85 if protocol == "deployed" else summary["miou_in"] == 0


@pytest.mark.parametrize(("protocol", "measured"), [(Deployed, False), (Stills, True)])
def test_a_picture_from_another_view_is_measured_only_as_a_still(protocol, measured):
    predict = protocol(COLOUR_MODEL, {"lake": Geometry()})
    image = Frame.parse(river_jpeg()).pixels()
    assert predict("lake", encode_jpeg(image)) is not None
    assert (predict("lake", encode_jpeg(image[::-1].copy())) is not None) == measured


def test_a_rejected_frame_scores_zero(drawn, tmp_path):
    copy = shutil.copytree(drawn, tmp_path / "data")
    path = sorted((copy / "images/loc1").iterdir())[-1]
    path.write_bytes(path.read_bytes()[:-5000])
    summary = score_model(read_labels(copy), "split_80_20", COLOUR_MODEL, "deployed")["loc1"]
    assert (summary["n_rejected"], 40 < summary["miou_in"] < 50) == (1, True)


@pytest.mark.long
def test_sites_are_derived_rightly_at_all_six_views(standin):
    dataset, size_wh = read_labels(standin), (1296, 972)
    train, axes = dataset.by_location(dataset.split("split_60_40").train), {}
    for location, listed in site_geometries(dataset, []).items():
        derived = derive_geometry(dataset, location, train[location])
        ours, theirs = lay_out(derived, size_wh), lay_out(listed, size_wh)
        assert iou(ours.region, theirs.region) > 0.98, location
        assert iou(ours.catchment, theirs.catchment) > 0.85, location
        axes[location] = derived.barrier and downstream_axis(derived, size_wh)
    assert list(axes.values()) == [(0, -1), None, (0, 1), (0, -1), (0, 1), (1, 0)]
