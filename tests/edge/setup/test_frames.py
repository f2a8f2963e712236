import json

from edge.arrays import iou
from edge.capture.decode import Frame, encode_jpeg
from edge.measure.layout import lay_out
from edge.segment.model import load_model
from edge.simulate.river import WATER, draw_river
from export.labels.reader import read_labels
from tests.support.labels import SITE
from tests.support.site import COLOUR_MODEL, river_jpeg


def test_a_new_site_gets_varied_day_pictures_and_then_others(site):
    special = {"empty": river_jpeg(20, 0), "full": river_jpeg(21, 1), "dull": encode_jpeg(draw_river(0.5, 22) // 2)}
    others = {str(n): river_jpeg(n) for n in range(6)} | {"night": encode_jpeg(draw_river(0.5, 23) // 20)}
    for name, data in (special | others).items():
        site.upload(f"{name}.jpg", data)
    site.configure({"roi": None}, model=None).once()
    labels = site.folder / "labels"
    site.run("frames", "-o", labels, "-n", "4")
    assert {path.read_bytes() for path in labels.iterdir()} > set(special.values())
    site.run("frames", "--camera", "north", "-o", labels, "-n", "99")
    assert len(list(labels.iterdir())) == 9
    assert "no further" in site.run("frames", "-o", labels, ok=False).stderr


def test_drafted_labels_are_the_models_own_and_say_so(site):
    image = draw_river(0.9, 1)
    image[280:340, 440:520] = WATER  # A hole in the mat.
    site.upload("a.jpg", encode_jpeg(image, 95))
    site.once()
    site.run("frames", "-o", site.folder / "labels")
    assert json.loads(next(site.folder.glob("labels/*.json")).read_text())["flags"] == {"model-labelled": True}
    dataset = read_labels(site.folder / "labels")
    [sample] = dataset.samples
    found = load_model(COLOUR_MODEL).segment(Frame.parse(sample.read()).pixels()).trash
    assert (
        iou(dataset.mask(sample, sample.size_wh, "in").to_mask(), found & lay_out(SITE, sample.size_wh).region) > 0.97
    )
