import io

import cv2
import numpy as np
import pytest
from PIL import Image

from edge.capture.decode import encode_jpeg
from edge.errors import UserError
from export.labels.frames import load_frames
from export.labels.reader import read_labels
from tests.support.labels import write_labelme

SIZE = (100, 80)
PICTURE = np.full((80, 100, 3), 90, np.uint8)
TRASH = np.zeros((80, 100), bool)
TRASH[20:60, 10:50] = True
TRASH[30:40, 20:30] = False
TRASH[70:, 90:] = True
BOAT = np.zeros((80, 100), bool)
BOAT[5:35, 60:90] = True


def painted(trash, background=0, boat=None, dtype=np.uint8):
    pixels = np.full((80, 100, *np.shape(trash)), background, dtype)
    pixels[TRASH] = trash
    if boat is not None:
        pixels[BOAT] = boat
    return Image.fromarray(pixels)


def with_palette(image, *colours, **info):
    image.putpalette(np.ravel(colours).tolist())
    image.info.update(info)
    return image


def through_jpeg(image):
    saved = io.BytesIO()
    image.save(saved, "JPEG", quality=75, subsampling=0)
    return Image.open(saved)


def smoothed(image):
    return Image.fromarray(cv2.blur(np.asarray(image), (3, 1)))


def noisy():
    noise = np.random.default_rng(0).integers(0, 40, TRASH.shape, np.uint8)
    return Image.fromarray(np.where(TRASH, 255 - noise, noise))


def write(root, mask, mask_path="masks/a.png", picture_path="images/a.jpg"):
    for path in (mask_path, picture_path):
        (root / path).parent.mkdir(parents=True, exist_ok=True)
    (root / picture_path).write_bytes(encode_jpeg(PICTURE))
    mask.save(root / mask_path)


def masks_of(dataset, part="in"):
    return [dataset.mask(sample, SIZE, part).to_mask() for sample in dataset.samples]


ONE_CLASS = {
    "0/1": painted(1),
    "0/2": painted(2),
    "0/100": painted(100),
    "0/255": painted(255),
    "faded": painted(250, 3),
    "1 bit": Image.fromarray(TRASH),
    "16 bits": painted(65535, dtype=np.uint16),
    "16 bits, 0/1": painted(1, dtype=np.uint16),
    "once a jpeg": through_jpeg(painted(255)),
    "smoothed": smoothed(painted(255)),
    "noisy": noisy(),
    "0/1 as rgb": painted((1, 1, 1)),
    "white": painted((255, 255, 255)),
    "dark red": painted((128, 0, 0)),
    "smoothed blue": smoothed(painted((0, 0, 255))),
    "red, once a jpeg": through_jpeg(painted((255, 0, 0))),
    "opaque": painted((255, 0, 0, 255), (0, 0, 0, 255)),
    "on a clear layer": painted((0, 200, 0, 120), (255, 255, 255, 0)),
    "black on a clear layer": painted((0, 0, 0, 255)),
    "grey and alpha": painted((255, 255), (0, 255)),
    "palette": with_palette(painted(1), (0, 0, 0), (128, 0, 0)),
    "palette, white first": with_palette(painted(0, 1), (255, 255, 255), (0, 0, 0)),
    "palette with no black": with_palette(painted(1), (68, 1, 84), (253, 231, 37)),
    "clear palette": with_palette(painted(1), (255, 255, 255), (255, 0, 0), transparency=0),
}


@pytest.mark.parametrize("form", ONE_CLASS)
def test_one_class_is_trash_however_it_was_saved(tmp_path, form):
    write(tmp_path, ONE_CLASS[form])
    dataset = read_labels(tmp_path)
    np.testing.assert_array_equal(masks_of(dataset), [TRASH])
    assert [patch.area for patch in dataset.instances(dataset.samples[0], "in")] == [1500, 100]


@pytest.mark.parametrize(
    ("mask_path", "picture_path"),
    [
        ("masks/a_mask.png", "images/a.jpg"),
        ("labels/a.png", "images/a.png"),
        ("Masks/A.1.PNG", "Images/a.1.JPG"),
        ("train/masks/a.png", "train/images/a.jpg"),
        ("masks/train/a.png", "images/train/a.jpg"),
        ("train/a_mask.png", "train/a.jpg"),
        ("SegmentationClass/a.png", "JPEGImages/a.jpg"),
    ],
)
def test_a_mask_finds_its_picture_and_is_not_taken_for_one(tmp_path, mask_path, picture_path):
    write(tmp_path, painted(255), mask_path, picture_path)
    dataset = read_labels(tmp_path)
    assert [sample.path for sample in dataset.samples] == [tmp_path / picture_path]
    assert list(dataset.by_location()) == [tmp_path.name]
    assert len(load_frames(tmp_path, 64)) == 1


def test_0_1_and_0_255_may_share_a_set_and_specks_are_not_trash(tmp_path):
    specks = np.zeros((80, 100), np.uint8)
    specks[::7, ::9] = 1
    for name, mask in enumerate([painted(1), painted(255), Image.fromarray(specks), painted(0)]):
        write(tmp_path, mask, f"masks/{name}.png", f"images/{name}.jpg")
    (tmp_path / "images/unlabelled.jpg").write_bytes(encode_jpeg(PICTURE))
    assert [mask.sum() for mask in masks_of(read_labels(tmp_path))] == [1600, 1600, 0, 0]


NUMBERS = painted(2, boat=1)
NAMED = {
    "a list": (NUMBERS, "classes.txt", "_background_\r\nboom\r\ntrash\r\n\r\n"),
    "a list with no background": (NUMBERS, "masks/classes.txt", "boom\ntrash"),
    "a list that starts with water": (NUMBERS, "classes.txt", "water\nboom\ntrash"),
    "yaml": (NUMBERS, "data.yaml", "names: {0: background, 1: boom, 2: trash}"),
    "roboflow": (NUMBERS, "masks/_classes.csv", "Pixel Value, Class\n0, background\n1, boom\n2, trash"),
    "255 is not labelled": (painted(2, 255, 1), "classes.txt", "background\nboom\ntrash"),
    "a palette": (
        with_palette(painted(2, boat=1), (0, 0, 0), (128, 0, 0), (0, 128, 0)),
        "class_names.txt",
        "_background_\nboom\ntrash",
    ),
    "cvat": (
        painted((250, 50, 83), boat=(1, 2, 200)),
        "labelmap.txt",
        "# label:color_rgb:parts:actions\nbackground:0,0,0::\nboom:1,2,200::\ntrash:250,50,83::\n",
    ),
}


@pytest.mark.parametrize("form", NAMED)
def test_a_file_beside_the_masks_names_their_classes(tmp_path, form):
    mask, name, text = NAMED[form]
    write(tmp_path, mask)
    (tmp_path / name).write_text(text)
    dataset = read_labels(tmp_path)
    np.testing.assert_array_equal(masks_of(dataset), [TRASH])
    np.testing.assert_array_equal(masks_of(dataset, "barrier"), [BOAT])


@pytest.mark.parametrize(
    ("mask", "classes", "trash"),
    [
        (NUMBERS, "1, 2", "2"),
        (painted(128, boat=255), "128, 255", "128"),
        (painted(1, boat=255), "1, 255", "1"),
        (painted((255, 0, 0), boat=(0, 255, 0)), "00ff00, ff0000", "#FF0000"),
    ],
)
def test_several_unnamed_classes_are_not_guessed_at(tmp_path, mask, classes, trash):
    write(tmp_path, mask)
    with pytest.raises(UserError, match=f"--trash-class. The classes are: {classes}$"):
        read_labels(tmp_path)
    np.testing.assert_array_equal(masks_of(read_labels(tmp_path, trash)), [TRASH])


def named(mask, text):
    return lambda root: (write(root, mask), (root / "classes.txt").write_text(text))


def cut_short(root):
    write(root, noisy())
    (root / "masks/a.png").write_bytes((root / "masks/a.png").read_bytes()[:2000])


PHOTOGRAPH = Image.fromarray(np.random.default_rng(0).integers(0, 256, (80, 100, 3), np.uint8))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda root: write(root, painted(255), "masks/b.png"), r"b.png labels a picture that is missing"),
        (lambda root: write(root, painted(255).resize((50, 40))), r"a.png is 50x40, but its picture is 100x80"),
        (lambda root: [write(root, painted(1), f"masks/{name}.png") for name in ("a", "a_mask")], r"two masks"),
        (lambda root: write(root, PHOTOGRAPH), r"a.png is not a mask"),
        (cut_short, r"a.png cannot be read"),
        (named(painted(1), "trash\nboat"), r"classes.txt starts with trash, which could be 0 or 1"),
        (named(painted(7), "background\ntrash\nboat"), r"value 7, which .*classes.txt does not name"),
        (named(painted(255), "background\ntrash\nboat"), r"only 0 and 255"),
        (named(painted((255, 0, 0)), "background\ntrash\nboat"), r"in colour"),
    ],
)
def test_a_fault_is_named(tmp_path, make, message):
    make(tmp_path)
    with pytest.raises(UserError, match=message):
        read_labels(tmp_path)


def test_outlines_count_where_there_are_masks_too(tmp_path):
    write(tmp_path, painted(255))
    write_labelme(tmp_path / "images/a", PICTURE, [("trash", [[0, 0], [10, 0], [10, 10], [0, 10]])])
    assert [mask.sum() for mask in masks_of(read_labels(tmp_path))] == [100]


def test_real_masks_are_cut_at_127(real_data):
    dataset = read_labels(real_data / "data/lake/test")
    assert len(dataset.samples) == 110
    for sample in dataset.samples[::3]:
        greys = np.asarray(Image.open(sample.path.parents[1] / f"masks/{sample.path.stem}_mask.png"))
        assert (dataset.mask(sample, sample.size_wh, "in").to_mask() == (greys > 127)).all(), sample.name
