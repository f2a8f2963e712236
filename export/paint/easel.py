"""The picture that is being painted, and the next one, which is encoded meanwhile."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache

from edge.arrays import Array, at_most
from edge.errors import UserError
from export.paint.album import Picture, Work
from export.paint.features import Encoder, Features
from export.paint.predictor import Lesson, Predictor
from export.paint.strokes import Stroke, painted

MASK_PX = 896
_MOST_LESSONS = 12


class Easel:
    """Any thread may call it."""

    def __init__(self, pictures: Sequence[Picture], encoder: Encoder) -> None:
        self._pictures = pictures
        self._encoder = encoder
        self._worker = ThreadPoolExecutor(1, "encoder")
        self._encoding = lru_cache(maxsize=6)(self._start_encoding)
        self._lock = threading.Lock()
        self._open: tuple[Picture, Predictor] | None = None
        accepted = [picture for picture in pictures if picture.mask_path.exists()][-_MOST_LESSONS:]
        self._lessons = {picture: lesson for picture in accepted if (lesson := picture.lesson())}
        """Oldest first."""

    def prepare(self, picture: Picture) -> None:
        self._encoding(picture)

    def labels(self, picture: Picture) -> Array:
        """As it stands. An accepted picture shows its mask, whatever has been learned since."""
        with self._lock:
            predictor = self._predictor(picture)
            if picture.state == "accepted":
                return picture.accepted_labels()
            return predictor.predict(picture.work().strokes, at_most(picture.frame().size_wh, MASK_PX))

    def paint(self, picture: Picture, strokes: list[Stroke], revision: int) -> None:
        with self._lock:
            work = _unchanged(picture, revision)
            picture.save(work.model_copy(update={"strokes": strokes, "revision": revision + 1}))

    def accept(self, picture: Picture, revision: int) -> None:
        with self._lock:
            work = _unchanged(picture, revision)
            if picture.state != "accepted":
                labels = self._predictor(picture).predict(work.strokes, picture.frame().size_wh)
                lesson = Lesson.of(self._encoding(picture).result(), labels)
                picture.accept(labels, lesson)
                self._learn(picture, lesson)

    def withdraw(self, picture: Picture) -> None:
        with self._lock:
            picture.withdraw()
            self._lessons.pop(picture, None)

    def _predictor(self, picture: Picture) -> Predictor:
        if self._open and self._open[0] == picture:
            return self._open[1]
        if self._open and (left := self._open[0]).state == "painted":  # Its strokes teach, though its mask does not.
            features = self._encoding(left).result()
            self._learn(left, Lesson.of(features, painted(left.work().strokes, features.grid_wh)))
        features = self._encoding(picture).result()
        lessons = [lesson for other, lesson in self._lessons.items() if other != picture]
        self._open = picture, Predictor(features, lessons[-_MOST_LESSONS:])
        self.prepare(self._pictures[(self._pictures.index(picture) + 1) % len(self._pictures)])
        return self._open[1]

    def _learn(self, picture: Picture, lesson: Lesson) -> None:
        self._lessons.pop(picture, None)
        if len(lesson.labels):
            self._lessons[picture] = lesson

    def _start_encoding(self, picture: Picture) -> Future[Features]:
        def encode() -> Features:
            frame = picture.frame()
            return self._encoder.encode(frame.pixels(at_most(frame.size_wh, MASK_PX)))

        return self._worker.submit(encode)


def _unchanged(picture: Picture, revision: int) -> Work:
    work = picture.work()
    if work.revision != revision:
        raise UserError("this picture was changed in another tab; reload the page")
    return work
