"""All the checks on one camera's frames, and what they remember from one frame to the next."""

from dataclasses import dataclass, field
from functools import lru_cache

from edge.arrays import Mask, SizeWH
from edge.checks import lens, light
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


@dataclass
class FrameChecker:
    view: View = field(default_factory=View)
    seen: dict[str, str] = field(default_factory=dict)
    """The `id` of each recent frame, by its fingerprint."""
    last: Thumbnail | None = None
    last_id: str | None = None

    def check(
        self, thumbnail: Thumbnail, shot_id: str, geometry: Geometry, *, infrared: bool = False, video: bool = False
    ) -> None:
        """Raises Unmeasurable. `infrared` says that the model knows such frames; those of a `video` may repeat."""
        region, catchment, scenery = _masks(geometry, thumbnail.size_wh)
        _refuse("corrupt", light.decoded_grey(thumbnail, catchment))
        _refuse("dark", light.too_dark(thumbnail, catchment, knows_infrared=infrared))
        _refuse("obscured", lens.blank(thumbnail))
        night = light.is_infrared(thumbnail)
        if night and not infrared:
            # A lens that is half covered in white or grey has little colour either.
            if light.percentile(thumbnail.grey, 0.5) > 235:
                _refuse("obscured", lens.hidden(thumbnail, catchment, scenery, None))
            raise Unmeasurable("dark", "this is an infrared picture, and the model was not trained on any")
        if not video and self._repeats(thumbnail, shot_id, region):
            raise Unmeasurable("frozen", "the camera sent the same picture again; restart it")
        match = self.view.look(thumbnail, scenery)
        if night and match.unmatched:  # A lamp lights other things than the sun does.
            match = ViewMatch()
        if match.unmatched and match.like:
            _refuse("obscured", lens.faded(thumbnail, match.like.thumbnail))
        if match.unmatched or match.problem:
            self.view.learn(match)
            _refuse("moved", match.problem)
        usual = match.like.thumbnail if match.like and not night else None
        usual = usual if usual and usual.size_wh == thumbnail.size_wh else None
        _refuse("obscured", lens.hidden(thumbnail, catchment, scenery, usual))
        if (match.like or match.new) and not match.unmatched:
            self.view.learn(match)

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
