"""A camera's anchored view, and whether a frame still shows it."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from edge.arrays import Mask, area
from edge.checks.registration import Scenery, correlate
from edge.checks.thumbnail import Thumbnail

MOVED_SHARE = 0.03
MAX_REFERENCES = 12
LASTING = 3
"""Frames in a row that match nothing."""
_SAME, _ALIKE, _SURE = 0.55, 0.13, 0.2
"""Correlations: no new reference is needed; it is the same view; it is surely so, and may become a reference."""
_CONFIDENT = ((0.2, 1.15), (0.1, 1.6))
"""A shift is believed at this correlation, if it beats staying put by this factor."""
_LEAST_TEXTURE, _LEAST_TEXTURE_WITH_WATER = 0.01, 0.15
"""With less, the view is not judged. Where the water is matched too, a little may be just a drifting mat."""
_FIX = "put the camera back as it was, or redraw its region and accept the view (`interceptor accept-view`)"


@dataclass(eq=False)
class Reference:
    thumbnail: Thumbnail
    offset_xy: tuple[int, int] = (0, 0)
    """How far it is itself shifted from the anchor."""
    used: int = 0
    _scenery: tuple[Mask, Scenery] | None = field(default=None, repr=False)

    def scenery(self, where: Mask) -> Scenery:
        if self._scenery is None or self._scenery[0] is not where:
            self._scenery = (where, Scenery.of(self.thumbnail, where))
        return self._scenery[1]


@dataclass(frozen=True)
class ViewMatch:
    """What one frame showed."""

    problem: str | None = None
    like: Reference | None = None
    new: Reference | None = None
    """Set if the frame's light is new enough to keep."""
    unmatched: bool = False


@dataclass
class View:
    references: list[Reference] = field(default_factory=list)
    """The anchor comes first."""
    misses: int = 0

    def look(self, thumbnail: Thumbnail, where: Mask) -> ViewMatch:
        """Changes nothing. `where` is the part of the picture to match on."""
        if not self.references:
            return ViewMatch(new=Reference(thumbnail))
        anchor, width = self.references[0], thumbnail.size_wh[0]
        if np.abs(np.subtract(thumbnail.size_wh, anchor.thumbnail.size_wh)).max() > 3:
            return ViewMatch(f"the picture has another shape than the anchored view; {_FIX}")
        if anchor.scenery(where).textured < (_LEAST_TEXTURE_WITH_WATER if where.all() else _LEAST_TEXTURE):
            return ViewMatch(like=anchor)
        thumbnail = Thumbnail(cv2.resize(thumbnail.rgb, anchor.thumbnail.size_wh))
        now, matches = Scenery.of(thumbnail, where), []
        for reference in sorted(self.references, key=lambda reference: -reference.used):
            home = (-reference.offset_xy[0], -reference.offset_xy[1])
            near, far = correlate(now, reference.scenery(where), home, MOVED_SHARE * width)
            if near.score >= _SAME and near.score >= far.score:
                return ViewMatch(like=reference)
            matches.append((reference, near, far))
        like, near, _ = max(matches, key=lambda match: match[1].score)
        other, _, far = max(matches, key=lambda match: match[2].score)
        if any(far.score >= least and far.score > lead * near.score for least, lead in _CONFIDENT):
            shift = np.hypot(*np.add(far.shift_xy, other.offset_xy)) / width
            return ViewMatch(f"the view has shifted by {shift:.0%} of its width; {_FIX}")
        if near.score >= _ALIKE and near.score >= 0.85 * far.score:
            x, y = np.add(near.shift_xy, like.offset_xy).tolist()
            return ViewMatch(like=like, new=Reference(thumbnail, (x, y)) if near.score >= _SURE else None)
        lasting = self.misses + 1 >= LASTING
        return ViewMatch(f"the picture no longer matches the view; {_FIX}" if lasting else None, like, unmatched=True)

    def learn(self, match: ViewMatch) -> None:
        """From a frame that passed every other check."""
        if match.problem or match.unmatched:
            self.misses = LASTING if match.problem else self.misses + 1
            return
        self.misses, turn = 0, max((reference.used for reference in self.references), default=0) + 1
        if match.new:
            if len(self.references) >= MAX_REFERENCES:
                self.references.remove(min(self.references[1:], key=lambda reference: reference.used))
            self.references.append(match.new)
        if used := match.new or match.like:
            used.used = turn


def scenery_mask(region: Mask) -> Mask:
    """The picture outside the region, or all of it if the region leaves too little."""
    return ~region if area(~region) >= 0.1 * region.size else np.ones_like(region)
