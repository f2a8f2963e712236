"""A folder of pictures, with the strokes and the accepted mask of each. Every change is on disk before it is shown."""

import hashlib
import logging
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image, PngImagePlugin
from pydantic import BaseModel, Field, ValidationError

from edge.arrays import Array
from edge.capture.decode import Frame, read_picture
from edge.capture.shot import printable
from edge.errors import UserError
from edge.measure.overlay import BOOM
from edge.setup.frames import MODEL_LABELLED
from edge.system.files import replacing
from export.labels.masks import pictures_and_masks
from export.paint.predictor import Lesson
from export.paint.strokes import MOST_STROKES, PAINTS, Stroke

log = logging.getLogger(__name__)

MODEL_ASSISTED = "model-assisted: painted in `interceptor label`, filled in by a model, and accepted by a person"
_WORK = ".strokes"
_CLASSES = {"background": (0, 0, 0), "trash": (255, 255, 255), "barrier": BOOM}
"""In the order of their values, which are the first of PAINTS. Read as grey, a mask is over 127 only for trash."""
_LEGEND = "labelmap.txt"


class Work(BaseModel):
    """What has been painted on one picture."""

    strokes: list[Stroke] = Field(default=[], max_length=MOST_STROKES)
    revision: int = 0
    """Counts the changes, so that a second tab cannot overwrite them unseen."""
    accepted_revision: int | None = None


@dataclass(frozen=True)
class Picture:
    """One picture of the album, and the files that belong to it."""

    folder: Path
    path: Path

    @property
    def name(self) -> str:
        return printable(self.path.relative_to(self.folder).as_posix())

    @property
    def key(self) -> str:
        """For URLs and file names."""
        return hashlib.sha256(self.name.encode()).hexdigest()[:16]

    @property
    def mask_path(self) -> Path:
        if self.path.parent.name == "images" and self.path.parent != self.folder:
            return self.path.parent.with_name("masks") / f"{self.path.stem}.png"
        return self.path.with_name(f"{self.path.stem}_mask.png")

    @property
    def state(self) -> Literal["new", "painted", "accepted", "changed"]:
        work = self.work()
        if self.mask_path.exists():
            return "accepted" if work.revision == (work.accepted_revision or 0) else "changed"
        return "painted" if work.strokes else "new"

    def frame(self) -> Frame:
        """Raises CorruptFrame."""
        return Frame.parse(read_picture(self.path))

    def work(self) -> Work:
        path = self._own(".json")
        try:
            return Work.model_validate_json(path.read_bytes()) if path.exists() else Work()
        except ValidationError:
            raise UserError(f"{path} is damaged; delete it to paint {self.name} afresh") from None

    def save(self, work: Work) -> None:
        self._own(".json").parent.mkdir(exist_ok=True)
        with replacing(self._own(".json")) as scratch:
            scratch.write_text(work.model_dump_json())

    def accepted_labels(self) -> Array:
        with Image.open(self.mask_path) as mask:
            return np.asarray(mask)

    def accept(self, labels: Array, lesson: Lesson) -> None:
        """`labels` are at the picture's own size. Water and "something else" both become the background."""
        work = self.work()
        self.save(work.model_copy(update={"accepted_revision": work.revision}))
        with replacing(self._own(".npz")) as scratch:
            np.savez(scratch, **vars(lesson))
        if (labels == PAINTS.index("barrier")).any():
            self._name_the_classes()
        mask = Image.fromarray(np.where(labels < len(_CLASSES), labels, 0))
        mask.putpalette([level for colour in _CLASSES.values() for level in colour])
        notes = PngImagePlugin.PngInfo()
        notes.add_text("Description", MODEL_ASSISTED)
        self.mask_path.parent.mkdir(exist_ok=True)
        with replacing(self.mask_path) as scratch:
            mask.save(scratch, pnginfo=notes, bits=8)
        if is_draft(outlines := self.path.with_suffix(".json")):  # `train` would take it before the mask.
            outlines.rename(self._own(".draft.json"))

    def withdraw(self) -> None:
        self.mask_path.unlink(missing_ok=True)
        self._own(".npz").unlink(missing_ok=True)

    def lesson(self) -> Lesson | None:
        if not (self.mask_path.exists() and self._own(".npz").exists()):
            return None
        with np.load(self._own(".npz")) as arrays:
            return Lesson(**arrays)

    def _own(self, suffix: str) -> Path:
        return self.folder / _WORK / f"{self.key}{suffix}"

    def _name_the_classes(self) -> None:
        path = self.folder / _LEGEND
        text = "".join(f"{name}:{','.join(map(str, colour))}::\n" for name, colour in _CLASSES.items())
        if path.exists() and path.read_text() != text:
            raise UserError(f"{path} names other classes; paint in a folder without it")
        with replacing(path) as scratch:
            scratch.write_text(text)


def open_album(folder: Path) -> dict[str, Picture]:
    """The pictures that may be painted, by key. Labels from another tool are never overwritten."""
    folder = folder.resolve()
    paths, masks = pictures_and_masks(folder)
    labelled = {picture for mask, picture in masks.items() if not _is_ours(mask)}
    pictures: dict[Path, Picture] = {}
    for picture in (Picture(folder, path) for path in paths):
        outlines = picture.path.with_suffix(".json")
        if picture.path in labelled or (outlines.exists() and not is_draft(outlines)):
            continue
        if (twin := pictures.setdefault(picture.mask_path, picture)) is not picture:
            raise UserError(f"{twin.name} and {picture.name} would share one mask; rename one")
    if not pictures:
        raise UserError(f"{folder} holds no pictures{' without labels' if paths else ''}")
    if len(pictures) < len(paths):
        log.info("%d pictures have labels from another tool, and are not shown", len(paths) - len(pictures))
    return {picture.key: picture for picture in pictures.values()}


def is_draft(labels: Path) -> bool:
    """Whether `interceptor frames` wrote it."""
    return labels.suffix == ".json" and labels.exists() and f'"{MODEL_LABELLED}": true'.encode() in labels.read_bytes()


def _is_ours(mask: Path) -> bool:
    with suppress(OSError, SyntaxError), Image.open(mask) as image:
        return bool(image.info.get("Description") == MODEL_ASSISTED)
    return False
