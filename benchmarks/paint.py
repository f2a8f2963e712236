"""`bench paint`: how good a mask a simulated person gets from a few strokes."""

import shutil
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from benchmarks.painter import TRASH, paint
from benchmarks.tables import cell, hardware, markdown
from edge.arrays import at_most, iou
from export.labels.dataset import TRASH as TRASH_PARTS
from export.labels.dataset import Dataset
from export.labels.sample import Sample
from export.paint.album import Picture
from export.paint.easel import MASK_PX
from export.paint.features import Encoder
from export.paint.predictor import Lesson, Predictor

STROKES = (0, 5, 10, 20)
_FIRST, _LATER = "As a folder's first picture", "After up to four accepted pictures"
_IN_A_SITTING = 5


def score_painting(dataset: Dataset, samples: Sequence[Sample], output: Path | None) -> str:
    """Each location's frames are painted in turn, five to a sitting. What is accepted is the painted mask.

    With `output`, the pictures and those masks are saved there, to train on.
    """
    encoder, scores, seconds = Encoder(), defaultdict(list), []
    lessons: dict[str, list[Lesson]] = defaultdict(list)
    for sample in tqdm(samples, unit="picture", disable=None):
        size_wh, location = at_most(sample.size_wh, MASK_PX), dataset.location(sample)
        features = encoder.encode(sample.pixels(size_wh))
        truth = dataset.mask(sample, size_wh, *TRASH_PARTS).to_mask()
        if len(lessons[location]) == _IN_A_SITTING:
            lessons[location].clear()
        for name, known in {_FIRST: [], **({_LATER: lessons[location]} if lessons[location] else {})}.items():
            predictor = Predictor(features, known)
            answers = list(paint(predictor, truth, STROKES[-1]))
            scores[name].append([100 * iou(answers[count].labels == TRASH, truth) for count in STROKES])
            seconds += [answer.seconds for answer in answers[1:]]
        labels = predictor.predict(answers[-1].strokes, sample.size_wh)
        lessons[location].append(Lesson.of(features, labels))
        if output:
            (output / location).mkdir(parents=True, exist_ok=True)
            Picture(output, Path(shutil.copy(sample.path, output / location))).accept(labels, lessons[location][-1])
    rows = [[name, str(len(own)), *(cell(float(mean)) for mean in np.mean(own, 0))] for name, own in scores.items()]
    table = markdown(["Mean IoU", "Pictures", *(f"{count} strokes" for count in STROKES)], rows)
    usual, slow = 1000 * np.percentile(seconds, [50, 95])
    return (
        f"SIMULATED painter.\n\n{table}\n\nAn answer takes {usual:.0f} ms, and 95% under {slow:.0f}, on {hardware()}."
    )
