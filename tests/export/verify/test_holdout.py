"""What `train` holds back, and what it says of the labels and of the model."""

from pathlib import Path

import numpy as np
import pytest

from edge.segment.model import load_model
from export.labels.dataset import Dataset
from export.labels.reader import read_labels
from export.labels.sample import Sample, Shape
from export.verify.holdout import assess, describe_coverage, hold_back
from tests.support.labels import labelled_river, write_labelme
from tests.support.site import COLOUR_MODEL


def strip(width):
    return [Shape("trash", (np.array([0, 0, width, 0, width, 100, 0, 100.0]),))] if width else []


def dataset_of(**widths):
    """For each location, the width of the trash in each of its 100-pixel frames."""
    samples = [
        Sample(Path("set", location, f"{number}.jpg"), (100, 100), strip(width))
        for location, own in widths.items()
        for number, width in enumerate(own)
    ]
    return Dataset(Path("set"), samples, {"trash": "in"})


@pytest.mark.parametrize(("frames", "scored", "gap"), [(12, 3, 0), (30, 6, 1), (400, 51, 5)])
def test_no_scored_frame_is_beside_one_that_is_learned(frames, scored, gap):
    dataset = dataset_of(camera=[10] * frames)
    held = hold_back(dataset, dataset.samples)
    learned = set(dataset.samples) - {*held.scored, *held.neighbours}
    assert len(held.scored) == pytest.approx(scored, abs=3)
    assert min(abs(int(a.path.stem) - int(b.path.stem)) for a in held.scored for b in learned) == gap + 1


def test_every_location_is_both_scored_and_learned():
    dataset = dataset_of(a=[10] * 5, b=[10] * 5, c=[10] * 5, single=[10])
    held = hold_back(dataset, dataset.samples)
    assert [dataset.location(sample) for sample in held.scored] == ["a", "b", "c"]


@pytest.mark.parametrize("widths", [[10] * 11, [10] * 6 + [0] * 20 + [10] * 6], ids=["few", "an empty run"])
def test_nothing_is_held_back_if_it_would_tell_nothing(widths):
    dataset = dataset_of(camera=widths)
    held = hold_back(dataset, dataset.samples)
    assert held.scored == []
    assert held.neighbours == []


@pytest.mark.parametrize(
    ("widths", "span", "warns"), [([0, 3], "0.0% to 3.0%", True), ([5, 70], "5.0% to 70.0%", False)]
)
def test_the_labels_range_of_coverage_is_stated(widths, span, warns):
    dataset = dataset_of(camera=widths)
    text = describe_coverage(dataset, dataset.samples)
    assert span in text
    assert ("No frame shows a large mat" in text) == warns


def test_a_model_that_finds_more_than_was_labelled_reads_high(tmp_path):
    for seed in range(3):
        image, _ = labelled_river(seed, 0.8)
        write_labelme(tmp_path / f"labels/{seed}", image, [("trash", [[0, 0], [4, 0], [4, 4]])])
    dataset = read_labels(tmp_path / "labels")
    model = load_model(COLOUR_MODEL)
    grid_wh = model.segmenter.grid_wh(dataset.samples[0].size_wh)
    found = [100 * model.segment(sample.pixels(grid_wh)).trash.mean() for sample in dataset.samples]
    text = assess(model, dataset, dataset.samples, tmp_path / "worst")
    assert "mean IoU 0.0%" in text
    assert f"{np.mean(found):.1f} points on average, from +" in text
