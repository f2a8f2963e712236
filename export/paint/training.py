"""Training from the page, and trying the model on the pictures that were not painted."""

import logging
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

import edge
from edge.arrays import area, at_most
from edge.capture.decode import CorruptFrame, encode_jpeg
from edge.errors import UserError
from edge.segment.model import Model, load_model
from export.kinds.progress import watching
from export.labels.frames import spread
from export.labels.reader import read_labels
from export.paint.album import Picture, is_draft
from export.train import train_model

log = logging.getLogger(__name__)

_MOST_TRIED = 48
_SHOWN_PX = 640


@dataclass(frozen=True)
class Tried:
    """The model on a picture with no labels."""

    picture: Picture
    caption: str
    doubt: float
    """The share of the picture that it did not recognise, or that it reads otherwise in a mirror. Over 1 if refused."""
    jpeg: bytes


@dataclass
class Training:
    """One run, on a thread of its own. The page reads these fields as they change."""

    output: Path
    stage: str = "reading the labels"
    share_done: float | None = None
    running: bool = True
    problem: str | None = None
    said: list[str] = field(default_factory=list)
    tried: list[Tried] = field(default_factory=list)
    """Worst first."""

    def start(self, pictures: Sequence[Picture], steps: int | None) -> None:
        threading.Thread(target=self._run, args=(pictures, steps), name="training", daemon=True).start()

    def _run(self, pictures: Sequence[Picture], steps: int | None) -> None:
        try:
            dataset = read_labels(pictures[0].folder)
            dataset = dataset.only(
                [own for own in dataset.samples if not (own.label_file and is_draft(own.label_file))]
            )
            with watching(self._note):
                self.said = list(train_model(dataset, self.output, "dense", None, (), 0, {"steps": steps}))
            self._try([picture for picture in pictures if not picture.mask_path.exists()])
        except (UserError, OSError) as error:
            self.problem = str(error)
        except Exception as error:
            log.exception("training failed")
            self.problem = f"training failed: {error}"
        self.running = False

    def _note(self, stage: str, share_done: float) -> None:
        self.stage, self.share_done = (stage, share_done) if share_done < 1 else ("checking the model", None)

    def _try(self, pictures: Sequence[Picture]) -> None:
        model, unchecked = edge.load(self.output), load_model(self.output)
        tried = []
        chosen = spread(pictures, _MOST_TRIED)
        for number, picture in enumerate(chosen):
            self._note("trying it on the other pictures", number / len(chosen))
            with suppress(CorruptFrame):
                tried.append(_try_one(model, unchecked, picture))
        self.tried = sorted(tried, key=lambda own: -own.doubt)


def _try_one(model: edge.LoadedModel, unchecked: Model, picture: Picture) -> Tried:
    frame = picture.frame()
    image = frame.pixels(unchecked.segmenter.grid_wh(frame.size_wh))
    result, mirrored = model.measure(image), unchecked.segment(np.fliplr(image).copy()).trash
    jpeg = encode_jpeg(result.overlay(at_most(frame.size_wh, _SHOWN_PX)))
    if result.trash is None:
        return Tried(picture, f"Not measured: {result.detail}", 1 + (result.unrecognised or 0), jpeg)
    doubt = (result.unrecognised or 0) + area(result.trash ^ np.fliplr(mirrored)) / mirrored.size
    return Tried(picture, f"Coverage {result.coverage:.1%}. In doubt: {doubt:.1%} of the picture.", doubt, jpeg)
