import csv
import json
import shutil
from dataclasses import replace

import pytest

from benchmarks.paper.plan import SECTIONS, Plan
from benchmarks.paper.published import RIPTSEG_MASKS, is_riptseg
from benchmarks.paper.run import describe_cost, run_paper
from benchmarks.speed.race import race, report
from benchmarks.speed.ultralytics_peer import ultralytics_contenders
from edge.segment.runtime import Session
from export.kinds.prompts import RIPTSEG_PROMPTS, listed_candidates
from export.kinds.yolov8.convert import Converter
from export.labels.reader import read_labels
from tests.support.checkpoints import untrained
from tests.support.labels import write_riptseg
from tests.support.site import COLOUR_MODEL


def results(folder):
    document = json.loads((folder / "results.json").read_text())
    return document, {(value["section"], value["row"], value["column"]): value for value in document["values"]}


@pytest.mark.long
def test_every_section_is_made_and_a_second_run_repeats_nothing(drawn, tiny_models, tmp_path, monkeypatch):
    data = shutil.copytree(drawn, tmp_path / "<b>data")
    shutil.copytree(data / "images/loc1", data / "timeseries/ts_loc1_1")
    names = {"sam": "sam", "seggpt": "seggpt", "matcher": "vit"}
    weights = {key: str(tiny_models / name) for key, name in names.items()}
    plan = Plan(
        frames=2, candidates=2, percents=(60,), weights="yolov8n-seg.yaml", epochs=1, size=64, steps=20, **weights
    )
    dataset, encoded, run = read_labels(data), [], Session.run

    def counting(session, **inputs):
        encoded.extend([inputs["image"].tobytes()] if "present" in inputs else [])
        return run(session, **inputs)

    monkeypatch.setattr(Session, "run", counting)
    page = run_paper(dataset, plan, tmp_path / "out").read_text()
    document, values = results(tmp_path / "out")
    assert list(document["sections"]) == list(SECTIONS)
    assert len(encoded) == len(set(encoded)) > 0
    assert ("This is not RIPTSeg" in page, "epochs: 1" in page, "<b>data" in page, page.count("<img")) == (
        True,
        True,
        False,
        8,
    )
    assert all(value["published"] is None for value in values.values())
    assert values["2", "RandomForest: mIoU-In", "loc1"]["value"] > 85
    assert (
        values["2", "SegGPT + BMC tuning: mIoU-In", "loc2"]["value"] >= values["2", "SegGPT: mIoU-In", "loc2"]["value"]
    )
    with (tmp_path / "out/results.csv").open(encoding="utf-8") as file:
        assert len(list(csv.DictReader(file))) == len(values)

    monkeypatch.setattr(Session, "__init__", None)  # Any inference would now fail.
    run_paper(dataset, plan, tmp_path / "out")
    assert results(tmp_path / "out")[1] == values


def test_the_cost_follows_the_plan(drawn):
    dataset = read_labels(drawn)
    assert "YOLOv8 finetunes" in describe_cost(dataset, Plan())
    assert describe_cost(dataset, Plan(sections=("5",), candidates=3)).splitlines()[1:] == ["  14 forests: about 2 min"]


@pytest.fixture(scope="module")
def lookalike(tmp_path_factory):
    """Drawn frames with RIPTSeg's counts and prompt names, the first of which is a test frame."""
    names = {
        place: [*list(own)[1:], *(f"{place}_{n}.jpg" for n in range(45)), next(iter(own))]
        for place, own in RIPTSEG_PROMPTS.items()
    }
    root = write_riptseg(tmp_path_factory.mktemp("lookalike") / "paper_dataset", names)
    path = root / "annotations/all_annotations.json"
    document = json.loads(path.read_text())
    # Each class keeps its two longest outlines, and copies of the mats make up the count.
    kept = {}
    for annotation in sorted(document["annotations"], key=lambda a: -len(a["segmentation"][0])):
        kept.setdefault((annotation["image_id"], annotation["category_id"]), []).append(annotation)
    annotations = [annotation for own in kept.values() for annotation in own[:2]]
    prompts = [image["id"] for image in document["images"] if not image["file_name"].startswith("loc")]
    annotations += [kept[prompts[n % len(prompts)], 1][0] for n in range(RIPTSEG_MASKS - len(annotations))]
    path.write_text(json.dumps(document | {"annotations": annotations}))
    return root


@pytest.mark.long
def test_on_riptseg_the_papers_prompts_checkpoints_and_values_are_used(lookalike, tmp_path):
    (lookalike / "pretrained_yolo_models").mkdir()
    untrained(lookalike / "pretrained_yolo_models/best_model.pt")
    dataset = read_labels(lookalike.parent)
    assert (is_riptseg(dataset), is_riptseg(replace(dataset, samples=dataset.samples[1:]))) == (True, False)
    assert [prompt.sample.name for prompt in listed_candidates(dataset, "loc1")] == list(RIPTSEG_PROMPTS["loc1"])

    (tmp_path / "empty").mkdir()
    missing = {"seggpt": str(tmp_path / "empty"), "weights": str(tmp_path / "absent.yaml")}
    plan = Plan(("forest", "seggpt", "yolov8"), ("1", "2", "5"), ("1",), frames=2, candidates=1, **missing)
    page = run_paper(dataset, plan, tmp_path).read_text()
    document, values = results(tmp_path)
    cell = values["2", "RandomForest: mIoU-In", "loc1"]
    assert (cell["published"], cell["difference"]) == (13.1, pytest.approx(cell["value"] - 13.1))
    assert (values["1", "loc1", "instances in"]["published"], values["5", "loc1", "In ±"]["published"]) == (72.4, 11.2)
    assert all(text in page for text in ("paper 13.1", "Not run: SegGPT", "TRAINING FRAMES UNKNOWN", "20% test split"))
    assert "loc1/1702842300_20231217_194500_PTM5077.jpg" in document["sections"]["2"]["notes"][1]


def test_the_speed_table_has_each_paths_figures(drawn):
    about, [ours], _ = race(read_labels(drawn), "split_60_40", (), None, [COLOUR_MODEL], 3, 1)
    assert (ours.miou_in > 85, ours.peak_mb > 20, ours.start_seconds * 1000 > ours.mean_ms > 0) == (True, True, True)
    assert "6 frames" in report(about, [ours])


@pytest.mark.long
def test_every_peer_of_the_speed_table_can_be_exported(checkpoint, standin, tmp_path):
    images = [sample.pixels((320, 240)) for sample in read_labels(standin).samples[:2]]
    manifest = Converter(checkpoint).manifest
    peers = ultralytics_contenders(checkpoint, manifest, images, {}, tmp_path)
    assert [peer.arguments["weights"].exists() for peer in peers] == [True] * 3
