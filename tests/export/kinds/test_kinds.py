"""Each kind, from labels to readings on a box that has no torch."""

import re
import subprocess

import numpy as np
import pytest
from click.testing import CliRunner

from edge.arrays import Rect, iou, size_of
from edge.errors import UserError
from edge.segment.archive import open_archive
from edge.segment.kinds.persam import NEGATIVE, POSITIVE, SCALE_WEIGHTS, PerSam, Sam
from edge.segment.kinds.seggpt import SegGpt
from export.cli import train
from export.graphs import convert as graphs
from export.kinds.foundation.persam import PerSamBuilder, PromptTrials
from export.kinds.foundation.seggpt import SegGptBuilder, TorchSegGpt
from export.kinds.job import Job
from export.kinds.prompts import choose_prompts
from export.labels.reader import read_labels
from export.verify.holdout import labelled
from tests.support.labels import labelled_river, write_labelme
from tests.support.site import BASE_INSTALL, COLOUR_MODEL, river_jpeg


def run_train(*arguments):
    return CliRunner().invoke(train, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def job(drawn, tmp_path_factory):
    dataset = read_labels(drawn)
    return Job(dataset, dataset.split("split_60_40").train, tmp_path_factory.mktemp("work"))


@pytest.mark.parametrize(
    ("kind", "options", "accurate"),
    [
        ("forest", "--prompts 2", True),
        ("dense", "--steps 60", True),
        pytest.param("yolov8", "--weights yolov8n-seg.yaml --epochs 1 --size 64", False, marks=pytest.mark.long),
        ("persam", "--encoder TINY/sam --prompts 2", False),
        pytest.param("persam-f", "--encoder TINY/sam --epochs 50", False, marks=pytest.mark.long),
        pytest.param(
            "seggpt", "--encoder TINY/seggpt --match --matcher TINY/vit --patches 2", False, marks=pytest.mark.long
        ),
    ],
)
def test_from_labels_to_readings(drawn, tiny_models, site, kind, options, accurate):
    path = site.folder / "river.model"
    assert "did not learn from" in run_train(
        drawn, "-o", path, "--kind", kind, *options.replace("TINY", str(tiny_models)).split()
    )
    assert not re.search(rb"site-packages|/export/|/pytest-", path.read_bytes())
    manifest = open_archive(path).manifest
    assert kind == "yolov8" or manifest.variants["fp32"].agreement.iou >= 0.98
    assert kind not in ("dense", "seggpt") or manifest.variants["fp16"].enabled
    assert not {s.digest for s in read_labels(drawn).split("split_60_40").test} & manifest.trained_on.frames.keys()

    upload = site.upload("a.jpg", river_jpeg(99))
    [expected] = site.configure(model=COLOUR_MODEL).analyze(upload)
    subprocess.run([*BASE_INSTALL, "run", "--once", "-c", site.configure(model=path).config], check=True)
    [reading] = site.readings()
    assert reading["model"].startswith(kind)
    assert reading["status"] in (("ok",) if accurate else ("ok", "unfamiliar"))  # An untrained one misses the mat.
    assert not accurate or reading["coverage"] == pytest.approx(expected["coverage"], abs=0.03)


def test_an_option_of_another_kind_is_refused(drawn, tmp_path):
    with pytest.raises(UserError, match="--bmc does not apply to --kind forest"):
        run_train(drawn, "-o", tmp_path / "m", "--kind", "forest", "--bmc", "0.9")


@pytest.mark.long
@pytest.mark.parametrize(("frames", "words"), [(1, "too few frames to tell"), (12, "held back")])
def test_dense_says_what_it_can_tell_and_is_seeded(tmp_path, frames, words):
    for seed in range(frames):
        image, shapes = labelled_river(seed, 0.5)
        write_labelme(tmp_path / f"labels/{seed}", image, [shape for shape in shapes if "trash" in shape[0]])
    assert words in run_train(tmp_path / "labels", "-o", tmp_path / "a", "--steps", "20")
    manifest = open_archive(tmp_path / "a").manifest
    assert (manifest.classes, len(manifest.trained_on.frames), "int8" in manifest.variants) == (["trash"], frames, True)
    if frames == 1:
        run_train(tmp_path / "labels", "-o", tmp_path / "b", "--steps", "20")
        assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.fixture(scope="module")
def sam(tiny_models):
    return PerSamBuilder(str(tiny_models / "sam"))


@pytest.mark.long
def test_sams_graphs_give_transformers_numbers(sam, job):
    ours = Sam(sam.draft(job, "persam", choose_prompts(job, (), 1, None), 0.1).runtime())
    image, rng = job.images(256, 1)[0], np.random.default_rng(0)
    features = sam.source.encode(image)
    assert np.allclose(ours.encode(image), features, atol=2e-3)
    points, mask = [(30, 40, POSITIVE), (200, 9, NEGATIVE)], rng.normal(size=(64, 64))
    for prompt, read in (
        ({"guide": (rng.random(256), rng.normal(size=32))}, slice(0, 1)),
        ({"mask": mask}, slice(1, 4)),
        ({"mask": mask, "rect": Rect(5, 9, 100, 120)}, slice(1, 4)),
    ):
        for mine, theirs in zip(
            ours.decode(features, points, **prompt), sam.source.decode(features, points, **prompt), strict=True
        ):
            assert np.abs(mine[read] - theirs[read]).max() < 1e-3 * np.abs(theirs[read]).max()


def test_persam_f_learns_three_weights_that_sum_to_one(sam, job):
    weights = (
        sam.draft(job, "persam-f", choose_prompts(job, (), 1, None), 0.1, 100).runtime().archive.array(SCALE_WEIGHTS)
    )
    assert (weights.sum(), np.abs(weights - 1 / 3).max() > 0.01) == (pytest.approx(1), True)


def test_persam_takes_the_prompt_and_the_mfs_that_fit_the_labels(sam, job, monkeypatch):
    candidates = choose_prompts(job, (), 3, None)
    trials = PromptTrials(sam, job, "persam", 1, None)
    truths = [
        labelled(job.dataset, s, size_of(image))[1] for s, image in zip(trials.samples, trials.images, strict=True)
    ]
    # The second prompt grades trash 0.6 and water 0.4. The others cannot tell them apart.
    grades = [0.4 + (0.2 if prompt == 1 else 0) * truth for prompt in range(3) for truth in truths]
    monkeypatch.setattr(PerSam, "grade", lambda *_: grades.pop(0))
    assert trials.best_prompts(candidates, 1) == [candidates[1]]
    trial = trials.run((candidates[1],))
    assert trial.mfs == pytest.approx(0.5, abs=0.01)
    assert trial.iou > 0.99


def test_persams_mfs_is_not_chosen_on_the_prompts_own_frame(sam, job, monkeypatch):
    [prompt] = choose_prompts(job, (), 1, None)
    trials = PromptTrials(sam, job, "persam", 1, None)
    assert prompt.sample in trials.samples
    grades = []
    for sample, image in zip(trials.samples, trials.images, strict=True):
        truth = labelled(job.dataset, sample, size_of(image))[1]
        # Its own frame is matched perfectly at 0.8. In the others, a little of the trash is found, and only under 0.4.
        part = truth & (np.arange(len(truth)) % 20 == 0)[:, None]
        grades.append(0.7 + 0.2 * truth if sample == prompt.sample else np.where(part, 0.4, -1))
    monkeypatch.setattr(PerSam, "grade", lambda *_: grades.pop(0))
    assert trials.run((prompt,)).mfs == pytest.approx(0.2, abs=0.01)


@pytest.mark.parametrize(
    ("mfs", "bands", "kept"),
    [(0.45, [0, 1, 2, 3], 3), (0.7, [0, 1, 2, 3], 2), (0.1, [0, 1, 1, 2], 2), (1.0, [0], 0)],
    ids=["low mfs", "higher mfs", "the same mask again", "nothing similar enough"],
)
def test_the_mask_loop_stops_by_either_rule(sam, job, monkeypatch, mfs, bands, kept):
    persam = PerSam(sam.draft(job, "persam", choose_prompts(job, (), 1, None), mfs).runtime())
    masks = [np.broadcast_to(np.arange(256) // 64 == band, (64, 256)) for band in bands]
    monkeypatch.setattr("edge.segment.kinds.persam.similarity_map", lambda *_: np.ones((64, 256), np.float32))
    monkeypatch.setattr(persam, "_next_mask", lambda *_: masks.pop(0))
    assert persam.segment(np.zeros((64, 256, 3), np.uint8), None).trash.mean() == kept / 4


def test_seggpts_grey_levels_are_transformers_own(tiny_models, job, monkeypatch):
    monkeypatch.setattr(graphs, "MAX_INLINE_BYTES", 0)  # As for weights past protobuf's limit.
    builder, [prompt] = SegGptBuilder(str(tiny_models / "seggpt")), choose_prompts(job, (), 1, 1)
    draft = builder.draft(job, [prompt], 0.8)
    assert "fp32/model.onnx.data" in draft.members
    source, image = TorchSegGpt(draft.runtime(), builder.source), job.samples[3].pixels()
    # Whole frames go through transformers' own resizing, here and back.
    inputs = source._processor(
        image, prompt.sample.pixels(), prompt.masks[0].to_mask().view(np.uint8) * 255, return_tensors="pt"
    )
    [theirs] = source._processor.post_process_semantic_segmentation(builder.source(**inputs), [image.shape[:2]])
    ours = SegGpt(draft.runtime()).grade(image, 0.8)
    assert (ours.std() > 10, np.abs(ours - theirs.numpy()).mean() < 0.1) == (True, True)
    assert iou(ours > np.median(ours), theirs.numpy() > np.median(ours)) > 0.99


def test_seggpt_matches_the_prompt_and_cuts_patches(tiny_models, job):
    builder = SegGptBuilder(str(tiny_models / "seggpt"), str(tiny_models / "vit"))
    prompts = choose_prompts(job, (), 3, None)
    image = prompts[1].sample.pixels()

    def grade(prompts, image=image, **options):
        return SegGpt(builder.draft(job, prompts, 0.8, **options).runtime()).grade(image, 0.8)

    assert (grade(prompts, match=True) == grade(prompts[1:2])).all()
    assert (grade(prompts) == np.max([grade([prompt]) for prompt in prompts], 0)).all()
    assert (grade(prompts[:1], patches=2)[136:, :240] == grade(prompts[:1], image[136:, :240])).all()


def test_bmc_applies_to_whole_grey_levels():
    assert [int(SegGpt.cut(np.arange(9), bmc).argmax()) for bmc in (0.5, 0.8, 0.95)] == [1, 2, 3]
