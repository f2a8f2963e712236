"""Labelled data sets of the drawn river, whose classes are known exactly from their colours."""

import json

import cv2
import numpy as np

from edge.capture.decode import encode_jpeg
from edge.measure.geometry import Geometry
from edge.measure.layout import lay_out
from edge.simulate import river

SIZE = (480, 272)
CLASSES = ["floating_trash_in_system", "floating_trash_outside_system", "water", "barrier"]
SITE = Geometry(river.ROI, river.BARRIER, river.UPSTREAM)


def labelled_river(seed, fill):
    """A picture, and a list of (class name, polygon)."""
    image = cv2.resize(river.draw_river(fill, seed), SIZE, interpolation=cv2.INTER_AREA)
    colours = np.array([river.TRASH, river.WATER, river.BOOM, river.BANK])
    nearest = np.abs(image[:, :, None] - colours).sum(3).argmin(2)
    layout = lay_out(SITE, SIZE)
    trash = cv2.connectedComponents(((nearest == 0) & layout.region).view(np.uint8))[1]
    inside = np.isin(trash, trash[layout.catchment]) & (trash > 0)
    masks = [inside, (trash > 0) & ~inside, (nearest % 2 == 1) & layout.region, (nearest == 2) & layout.region]
    shapes = []
    for name, mask in zip(CLASSES, masks, strict=True):
        contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        shapes += [(name, (contour[:, 0] + 0.5).tolist()) for contour in contours if len(contour) > 2]
    return image, shapes


def write_labelme(path, image, polygons, **changes):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_suffix(".jpg").write_bytes(encode_jpeg(image, 95))
    document = {
        "shapes": [{"label": name, "points": points, "shape_type": "polygon"} for name, points in polygons],
        "imagePath": path.with_suffix(".jpg").name,
        "imageData": None,
        "imageHeight": image.shape[0],
        "imageWidth": image.shape[1],
    }
    path.with_suffix(".json").write_text(json.dumps(document | changes))


def write_riptseg(root, names):
    """RIPTSeg's layout, with the given frame names at each location."""
    images, annotations = [], []
    splits = {f"split_{n}_{100 - n}": {"train": [], "test": []} for n in range(10, 90, 10)}
    for location, own in names.items():
        (root / "images" / location).mkdir(parents=True)
        for index, name in enumerate(own):
            image, shapes = labelled_river(len(images), 0.25 + 0.15 * (3 * index % 5))
            (root / "images" / location / name).write_bytes(encode_jpeg(image, 95))
            images.append({"id": len(images), "file_name": name, "width": SIZE[0], "height": SIZE[1]})
            annotations += [
                {
                    "image_id": len(images) - 1,
                    "category_id": CLASSES.index(label) + 1,
                    "segmentation": [np.ravel(points).tolist()],
                }
                for label, points in shapes
            ]
            for split, sides in splits.items():
                side = "train" if index < int(split.split("_")[1]) * len(own) / 100 else "test"
                sides[side].append(f"{location[3:]}_{name}")
    categories = [{"id": number, "name": name} for number, name in enumerate(CLASSES, 1)]
    (root / "annotations").mkdir()
    document = {"images": images, "annotations": annotations, "categories": categories}
    (root / "annotations/all_annotations.json").write_text(json.dumps(document))
    (root / "annotations/split_mapping.json").write_text(json.dumps(splits))
    return root
