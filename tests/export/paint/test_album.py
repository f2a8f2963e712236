import json

import numpy as np
import pytest
from PIL import Image

from edge.errors import UserError
from edge.simulate import river
from export.labels.reader import read_labels
from export.paint.album import open_album
from export.paint.predictor import Lesson
from tests.support.site import png, river_jpeg

LESSON = Lesson(np.zeros((1, 3)), np.zeros(1), np.ones(1))


def with_pictures(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(river_jpeg())
    return folder


@pytest.mark.parametrize(("name", "mask"), [("a.jpg", "a_mask.png"), ("images/a.jpg", "masks/a.png")])
@pytest.mark.parametrize("barrier_rows", [0, 20])
def test_an_accepted_mask_is_read_back_and_says_how_it_was_made(tmp_path, name, mask, barrier_rows):
    labels = np.zeros(river.SIZE_WH[::-1], np.uint8)
    labels[:50], labels[100 : 100 + barrier_rows], labels[200:] = 1, 2, 3
    [picture] = open_album(with_pictures(tmp_path, name)).values()
    picture.accept(labels, LESSON)
    dataset = read_labels(tmp_path)
    for part, rows in (("in", 50), ("barrier", barrier_rows)):
        assert dataset.mask(dataset.samples[0], river.SIZE_WH, part).area == rows * river.SIZE_WH[0]
    with Image.open(tmp_path / mask) as saved:
        assert "model-assisted" in saved.info["Description"]
        assert np.array_equal(np.asarray(saved.convert("L")) > 127, labels == 1)
    assert [own.state for own in open_album(tmp_path).values()] == ["accepted"]


def test_other_tools_labels_are_left_alone_but_a_draft_gives_way(tmp_path):
    with_pictures(tmp_path, "masked.jpg", "outlined.jpg", "drafted.jpg")
    (tmp_path / "masked_mask.png").write_bytes(png(np.full(river.SIZE_WH[::-1], 255, np.uint8)))
    (tmp_path / "outlined.json").write_text('{"shapes": []}')
    (tmp_path / "drafted.json").write_text(json.dumps({"shapes": [], "flags": {"model-labelled": True}}))
    [picture] = open_album(tmp_path).values()
    assert picture.name == "drafted.jpg"
    picture.accept(np.ones(river.SIZE_WH[::-1], np.uint8), LESSON)
    assert [len(sample.shapes) for sample in read_labels(tmp_path).samples] == [1, 1, 0]


def test_two_pictures_that_would_share_a_mask_are_refused(tmp_path):
    with pytest.raises(UserError, match="share one mask"):
        open_album(with_pictures(tmp_path, "a.jpg", "a.jpeg"))
