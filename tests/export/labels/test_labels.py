import base64
import json

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pycocotools import mask as coco

from edge.capture.decode import encode_jpeg
from edge.errors import UserError
from export.cli import train
from export.kinds.dense.examples import KNOWN, make_example
from export.labels.reader import read_labels
from tests.support.labels import write_labelme
from tests.support.site import png

IMAGE = np.full((80, 100, 3), 90, np.uint8)
SQUARE = [[10, 20], [50, 20], [50, 60], [10, 60]]
MASK = np.zeros((80, 100), bool)
MASK[20:60, 10:50] = True


def picture(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode_jpeg(IMAGE))


def as_coco(root, segmentation=None, **image):
    picture(root / "images/default/a.jpg")
    (root / "annotations").mkdir(exist_ok=True)
    segmentation = [np.ravel(SQUARE).tolist()] if segmentation is None else segmentation
    document = {
        "categories": [{"id": 0, "name": "rivers"}, {"id": 7, "name": "Trash"}],
        "images": [{"id": 3, "file_name": "a.jpg", "width": 100, "height": 80, **image}],
        "annotations": [{"image_id": 3, "category_id": 7, "segmentation": segmentation, "bbox": [10, 20, 40, 40]}],
    }
    (root / "annotations/instances_default.json").write_text(json.dumps(document))


def as_yolo(root, text="1 0.1 0.25 0.5 0.25 0.5 0.75 0.1 0.75", encoding="utf-8"):
    picture(root / "train/images/a.jpg")
    (root / "train/labels").mkdir()
    (root / "train/labels/a.txt").write_text(text, encoding=encoding)
    (root / "data.yaml").write_text("train: ../train/images\nnames:\n  0: no\n  1: trash\n", encoding=encoding)


def as_labelme(root, **changes):
    write_labelme(root / "a", IMAGE, [("trash", SQUARE)], **changes)


def embedded(root):
    as_labelme(root, imageData=base64.b64encode(encode_jpeg(IMAGE)).decode(), imagePath="C:\\frames\\a.jpg")
    (root / "a.jpg").unlink()


def windows_path(root):
    as_labelme(root / "labels", imagePath="..\\images\\b.jpg")
    (root / "images").mkdir()
    (root / "labels/a.jpg").rename(root / "images/b.jpg")


RLE = coco.encode(np.asfortranarray(MASK, np.uint8))
PATCH = base64.b64encode(png(np.full((40, 40), 255, np.uint8))).decode()


def edited(write, name, edit):
    def write_and_edit(root):
        write(root)
        document = json.loads((root / name).read_text())
        edit(document)
        (root / name).write_text(json.dumps(document))

    return write_and_edit


def coco_with(*segmentations):
    boxes = [{"image_id": 3, "category_id": 7, "bbox": [1, 1, 9, 9], **entry} for entry in segmentations]
    return edited(as_coco, "annotations/instances_default.json", lambda document: document["annotations"].extend(boxes))


def labelme_with(*shapes):
    shapes = [{"label": label, "shape_type": kind, "points": points} for label, kind, points in shapes]
    return edited(as_labelme, "a.json", lambda document: document["shapes"].extend(shapes))


def with_class_list(name, keep_yaml=False):
    def write(root):
        as_yolo(root)
        (root / name).write_text("no\r\ntrash \r\n\r\n", encoding="utf-8-sig")
        if not keep_yaml:
            (root / "data.yaml").unlink()

    return write


FORMS = {
    "coco with boxes": coco_with({}, {"segmentation": []}, {"segmentation": None}, {"segmentation": [[]]}),
    "coco with a stray click": coco_with({"segmentation": [[1, 1, 5, 5]]}),
    "coco with a bare polygon": lambda root: as_coco(root, np.ravel(SQUARE).tolist()),
    "yolo with a box and a point": lambda root: as_yolo(root, "1 .8 .8 .1 .1\n1 .1 .25 .5 .25 .5 .75 .1 .75\n1 .9 .9"),
    "yolo from label studio": with_class_list("classes.txt"),
    "yolo with its list among the labels": with_class_list("train/labels/classes.txt"),
    "yolo with both": with_class_list("train/labels/classes.txt", keep_yaml=True),
    "labelme with no-area shapes": labelme_with(
        ("barrier", "linestrip", [[0, 70], [50, 75], [99, 70]]),
        ("barrier", "line", [[0, 70], [99, 70]]),
        ("trash", "point", [[5, 5]]),
        ("trash", "polygon", [[5, 5], [9, 9]]),
        ("trash", "polygon", []),
        ("water", "rectangle", [[99, 79], [0, 10]]),
    ),
    "coco polygons": as_coco,
    "coco text rle": lambda root: as_coco(root, {"size": [80, 100], "counts": RLE["counts"].decode()}),
    "cvat rle": lambda root: as_coco(root, {"size": [80, 100], "counts": [820, *[40] * 79, 4020]}),
    "yolo": as_yolo,
    "yolo from notepad": lambda root: as_yolo(root, "1\t.1 .25 .5 .25 .5 .75 .1 .75 \r\n\r\n", "utf-8-sig"),
    "labelme": as_labelme,
    "labelme embedded": embedded,
    "labelme with a windows path": windows_path,
    "labelme mask": lambda root: write_labelme(
        root / "a",
        IMAGE,
        [],
        **{"shapes": [{"label": "trash", "shape_type": "mask", "points": [[10, 20], [49, 59]], "mask": PATCH}]},
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_mask(tmp_path, form):
    FORMS[form](tmp_path)
    dataset = read_labels(tmp_path)
    [sample] = dataset.samples
    assert (dataset.mask(sample, (100, 80), "in").to_mask() == MASK).all()
    assert (sample.pixels().shape, dataset.location(sample)) == (IMAGE.shape, tmp_path.name)


def then_delete(write, path):
    return lambda root: (write(root), (root / path).unlink())


RECTANGLE = {"label": "trash", "shape_type": "rectangle", "points": [[1, 1], [9, 9]]}
FAULTS = [
    (then_delete(as_coco, "images/default/a.jpg"), r"instances_default.json labels a.jpg.*missing"),
    (then_delete(as_yolo, "train/images/a.jpg"), r"a.txt labels a picture that is missing"),
    (then_delete(as_labelme, "a.jpg"), r"a.json labels a.jpg.*missing"),
    (lambda root: as_coco(root, width=200), r"a.jpg is 100x80, but .*200x80"),
    (lambda root: as_labelme(root, imageHeight=100, imageWidth=80), r"a.jpg is 100x80, but .*a.json says 80x100"),
    (lambda root: as_coco(root, []), r"instances_default.json has boxes"),
    (lambda root: as_yolo(root, "1 0.5 0.5 0.2 0.2"), r"a.txt has boxes"),
    (lambda root: write_labelme(root / "a", IMAGE, [], shapes=[RECTANGLE]), r"a.json has boxes"),
    (
        edited(
            labelme_with(("trash", "rectangle", [[1, 1], [9, 9]])),
            "a.json",
            lambda own: own["shapes"][0].update(label="water"),
        ),
        r"a.json has boxes",
    ),
    (lambda root: as_yolo(root, "5 0 0 1 0 1 1"), r"a.txt, line 1: class 5"),
    (lambda root: as_yolo(root, "1 10 20 50 20 50 60"), r"a.txt, line 1: .*outside"),
    (lambda root: as_yolo(root, "1 0,1 0,2 0,5 0,2 0,5 0,7"), r"a.txt, line 1"),
    (lambda root: as_coco(root, [[0, 0, 1e12, 0, 5, 5]]), r"instances_default.json.*outside"),
    (lambda root: write_labelme(root / "a", IMAGE, [("foam", SQUARE)]), r"--trash-class.*foam"),
    (lambda root: picture(root / "a.jpg"), r"holds no RIPTSeg"),
]


@pytest.mark.parametrize(("write", "message"), FAULTS)
def test_a_fault_names_its_file(tmp_path, write, message):
    write(tmp_path)
    with pytest.raises(UserError, match=message):
        read_labels(tmp_path)


def test_boxes_are_reported_and_a_frame_with_only_boxes_is_not_an_empty_river(tmp_path, caplog):
    as_yolo(tmp_path)
    picture(tmp_path / "train/images/b.jpg")
    (tmp_path / "train/labels/b.txt").write_text("1 .5 .5 .2 .2\n1 .2 .2 .1 .1")
    assert [sample.name for sample in read_labels(tmp_path).samples] == ["a.jpg"]
    assert "skipped 2 x box of 'trash'" in caplog.text
    assert "1 pictures are left out" in caplog.text


def test_a_frame_may_hold_only_rectangles_if_others_have_outlines(tmp_path):
    as_labelme(tmp_path)
    write_labelme(tmp_path / "b", IMAGE, [], shapes=[RECTANGLE])
    dataset = read_labels(tmp_path)
    assert [dataset.mask(sample, (100, 80), "in").area for sample in dataset.samples] == [1600, 64]


def test_each_repeated_trash_class_counts(tmp_path):
    write_labelme(tmp_path / "a", IMAGE, [(name, SQUARE) for name in ("bottle", "plastic bag", "trash")])
    names = train.make_context(
        "train", [str(tmp_path), "-o", "m", "--trash-class", "bottle", "--trash-class", "Plastic bag"]
    )
    assert list(read_labels(tmp_path, names.params["trash_class"]).parts.values()) == ["in", "in", "other"]
    with pytest.raises(UserError, match="no class is named bog"):
        read_labels(tmp_path, ("bottle", "bog"))


def test_an_empty_label_file_is_a_frame_with_no_trash(tmp_path):
    as_yolo(tmp_path / "one", "")
    as_labelme(tmp_path / "two")
    picture(tmp_path / "two/b.jpg")
    (tmp_path / "two/b.json").write_text("")
    picture(tmp_path / "two/unlabelled.jpg")
    dataset = read_labels(tmp_path)
    assert [(dataset.key(s), len(s.shapes)) for s in dataset.samples] == [
        ("one/a.jpg", 0),
        ("two/a.jpg", 1),
        ("two/b.jpg", 0),
    ]


def test_the_rest_is_unknown_where_the_river_is_labelled_and_background_where_it_is_not(tmp_path):
    write_labelme(tmp_path / "river/a", IMAGE, [("trash", SQUARE), ("water", [[50, 20], [90, 20], [90, 60], [50, 60]])])
    write_labelme(tmp_path / "river/empty", IMAGE, [])
    write_labelme(tmp_path / "target/a", IMAGE, [("trash", SQUARE)])
    dataset = read_labels(tmp_path)
    known = [(make_example(dataset, sample, 100).target[..., KNOWN] == 255).sum() for sample in dataset.samples]
    assert known == [3200, 3200, 8000]


def test_a_slip_in_a_class_name_is_forgiven_or_reported(tmp_path, caplog):
    write_labelme(tmp_path / "a", IMAGE, [(name, SQUARE) for name in ("water", "Water.", " water", "watr")])
    assert list(read_labels(tmp_path, "water").parts.values()) == ["in", "in", "in", "other"]
    assert "'watr' (1)" in caplog.text


def test_riptseg_has_locations_splits_and_two_kinds_of_trash(drawn):
    dataset = read_labels(drawn)
    assert (list(dataset.by_location()), list(dataset.parts.values())) == (
        ["loc1", "loc2"],
        ["in", "out", "water", "barrier"],
    )
    assert len(dataset.at(["2"], dataset.split("split_60_40").test)) == 4
    with pytest.raises(UserError, match="loc1, loc2"):
        dataset.at(["7"], [])


values = st.recursive(
    st.none() | st.floats() | st.integers() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=7) | st.dictionaries(st.sampled_from(["size", "counts", "label", "points"]), inner)
    ),
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(values)
def test_malformed_labels_are_read_or_refused_but_never_crash(tmp_path, value):
    as_coco(tmp_path / "coco", value)
    write_labelme(tmp_path / "labelme/a", IMAGE, [("trash", value)])
    for folder in tmp_path.iterdir():
        try:
            dataset = read_labels(folder)
            assert dataset.mask(dataset.samples[0], (100, 80), "in").area <= 8000
        except UserError as error:
            assert ".json" in str(error)


def test_real_exports(real_data, tmp_path):
    roboflow = read_labels(real_data / "data/formats/roboflow-yolo-seg")
    assert (len(roboflow.samples), sum(len(s.shapes) for s in roboflow.samples)) == (12, 60)
    foam = read_labels(real_data / "data/foam", "water")
    assert {name: len(own) for name, own in foam.by_location().items()} == {"evening": 62, "foam3": 84, "rain": 46}
    assert foam.region("rain", (848, 480)) is None

    source = real_data / "data/formats/cvat-coco-polygons/instances_default.json"
    document = json.loads(source.read_text())
    (tmp_path / source.name).write_bytes(source.read_bytes())
    for image in document["images"]:  # The export comes without its pictures.
        (tmp_path / image["file_name"]).write_bytes(encode_jpeg(np.zeros((256, 256, 3), np.uint8)))
    cvat = read_labels(tmp_path, "Early_blight")
    total = sum(runs.area for sample in cvat.samples for runs in cvat.instances(sample, "in"))
    assert total == pytest.approx(sum(annotation["area"] for annotation in document["annotations"]), rel=0.001)
