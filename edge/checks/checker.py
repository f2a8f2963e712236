"""All the checks on one camera's frames, and what they remember from one frame to the next."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache

from edge.arrays import Mask, SizeWH
from edge.checks import lens, light
from edge.checks.appearance import Appearance
from edge.checks.familiarity import Familiarity, SecondLook, Teaching, Trust
from edge.checks.repeat import is_repeat
from edge.checks.thumbnail import Thumbnail
from edge.checks.view import View, ViewMatch, scenery_mask
from edge.measure.geometry import Geometry
from edge.measure.layout import lay_out
from edge.reading import Status

_REMEMBERED = 200


class Unmeasurable(Exception):
    def __init__(self, status: Status, detail: str) -> None:
        super().__init__(detail)
        self.status = status


@dataclass(frozen=True)
class Picture:
    """A frame that is whole, lit and not blank."""

    thumbnail: Thumbnail
    geometry: Geometry
    infrared: bool


@dataclass(frozen=True)
class Answer:
    """What a model made of a picture."""

    model: Teaching
    appearance: Appearance
    coverage: float
    second_look: SecondLook
    blindness: Callable[[], str | None] = lambda: None
    """Why the model cannot see here. It is slow, so it is asked only until the model has measured a frame."""


def check_picture(thumbnail: Thumbnail, geometry: Geometry, *, knows_infrared: bool = False) -> Picture:
    """The checks that need no other frame, and no model. Raises Unmeasurable."""
    _, catchment, scenery = _masks(geometry, thumbnail.size_wh)
    _refuse("corrupt", light.decoded_grey(thumbnail, catchment))
    _refuse("dark", light.too_dark(thumbnail, catchment, knows_infrared=knows_infrared))
    _refuse("obscured", lens.blank(thumbnail))
    infrared = light.is_infrared(thumbnail)
    if infrared and not knows_infrared:
        # A lens that is half covered in white or grey has little colour either.
        if light.percentile(thumbnail.grey, 0.5) > 235:
            _refuse("obscured", lens.hidden(thumbnail, catchment, scenery, None))
        raise Unmeasurable("dark", "this is an infrared picture, and the model was not trained on any")
    return Picture(thumbnail, geometry, infrared)


@dataclass
class FrameChecker:
    """The checks that compare a frame with the camera's earlier ones."""

    view: View = field(default_factory=View)
    region: str | None = None
    """The `Geometry.placement` for which the view was anchored."""
    day: Familiarity = field(default_factory=Familiarity)
    night: Familiarity = field(default_factory=Familiarity)
    """For infrared frames, whose light and colours have nothing to do with the day's."""
    seen: dict[str, str] = field(default_factory=dict)
    """The `id` of each recent frame, by its fingerprint."""
    last: Thumbnail | None = None
    last_id: str | None = None

    def check(self, picture: Picture, shot_id: str, *, video: bool = False) -> None:
        """All that needs no model. Raises Unmeasurable. Frames of a `video` may repeat."""
        self.view.learn(self._look(picture, shot_id, video))

    def check_answer(self, picture: Picture, shot_id: str, answer: Answer, *, video: bool = False) -> Trust:
        """The same, and then whether the model can be believed."""
        match = self._look(picture, shot_id, video)
        familiarity = self.night if picture.infrared else self.day
        anchors = (own.appearance for own in self.view.references if own.infrared == picture.infrared)
        if familiarity.model != answer.model.name and (blindness := answer.blindness()):
            trust = Trust(answer.appearance.trash < 1, 1.0, blindness)
        else:
            trust = familiarity.judge(
                answer.appearance,
                answer.coverage,
                picture.geometry,
                answer.model,
                next(anchors, None),
                answer.second_look,
            )
        if self.view.references or not trust.problem:  # Only a good frame anchors the view.
            self.view.learn(match)
        return trust

    def _look(self, picture: Picture, shot_id: str, video: bool) -> ViewMatch:
        thumbnail = picture.thumbnail
        region, catchment, scenery = _masks(picture.geometry, thumbnail.size_wh)
        if not video and self._repeats(thumbnail, shot_id, region):
            raise Unmeasurable("frozen", "the camera sent the same picture again; restart it")
        match = self.view.look(thumbnail, scenery, infrared=picture.infrared)
        if match.unmatched and match.like:
            _refuse("obscured", lens.faded(thumbnail, match.like.thumbnail))
        if match.problem:
            self.view.learn(match)
            raise Unmeasurable("moved", match.problem)
        usual = match.like.thumbnail if match.like and not picture.infrared else None
        usual = usual if usual and usual.size_wh == thumbnail.size_wh else None
        _refuse("obscured", lens.hidden(thumbnail, catchment, scenery, usual))
        return match

    def _repeats(self, thumbnail: Thumbnail, shot_id: str, region: Mask) -> bool:
        """An upload that is read a second time, because it could not be stored, is no repeat of itself."""
        first = self.seen.setdefault(thumbnail.fingerprint, shot_id)
        if len(self.seen) > _REMEMBERED:
            del self.seen[next(iter(self.seen))]
        if first != shot_id or (self.last and self.last_id != shot_id and is_repeat(thumbnail, self.last, region)):
            return True
        self.last, self.last_id = thumbnail, shot_id
        return False


def _refuse(status: Status, detail: str | None) -> None:
    if detail:
        raise Unmeasurable(status, detail)


@lru_cache(maxsize=64)
def _masks(geometry: Geometry, size_wh: SizeWH) -> tuple[Mask, Mask, Mask]:
    layout = lay_out(geometry, size_wh)
    catchment = layout.catchment if layout.catchment.any() else scenery_mask(layout.catchment)
    return layout.region, catchment, scenery_mask(layout.region)
