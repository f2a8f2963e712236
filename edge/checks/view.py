"""A camera's anchored view, and whether a frame still shows it."""

from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from edge.arrays import Mask, area
from edge.checks.appearance import Appearance
from edge.checks.light import is_infrared
from edge.checks.registration import Scenery, correlate
from edge.checks.thumbnail import Thumbnail

MOVED_SHARE = 0.03
MAX_REFERENCES = 12
_LEAST_SCORE, _LEAD = 0.09, 1.8
"""A match has this correlation, and beats the best on the other side of MOVED_SHARE by this factor.

Real frames of one mount had 0.11 and 2.1 at the least. Those of two mounts had 0.10 and 2.0 at the most, where faint
burned-in text matched, and usually far less.
"""
_SURE_SCORE, _SURE_LEAD = 0.1, 2.5
"""A frame that matches so well ends the search, and may become a reference. Only such a one finds a lost view again."""
_SAME_LIGHT = 0.25
"""At this correlation, no new reference is needed."""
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

    @cached_property
    def infrared(self) -> bool:
        return is_infrared(self.thumbnail)

    @cached_property
    def appearance(self) -> Appearance:
        return Appearance.of(self.thumbnail)


@dataclass(frozen=True)
class ViewMatch:
    """What one frame showed."""

    problem: str | None = None
    like: Reference | None = None
    new: Reference | None = None
    """Set if the frame's light is new enough to keep."""
    unmatched: bool = False
    """The problem is that it is like no reference, at any shift."""


@dataclass
class View:
    references: list[Reference] = field(default_factory=list)
    """The anchor comes first."""
    lost: bool = False
    """The last frame did not show the view."""

    def look(self, thumbnail: Thumbnail, where: Mask, *, infrared: bool = False) -> ViewMatch:
        """Changes nothing. `where` is the part of the picture to match on."""
        if not self.references:
            return ViewMatch(new=Reference(thumbnail))
        anchor = self.references[0]
        if np.abs(np.subtract(thumbnail.size_wh, anchor.thumbnail.size_wh)).max() > 3:
            return ViewMatch(f"the picture has another shape than the anchored view; {_FIX}")
        if anchor.scenery(where).textured < (_LEAST_TEXTURE_WITH_WATER if where.all() else _LEAST_TEXTURE):
            return ViewMatch(like=anchor)
        frame = Reference(thumbnail)
        if thumbnail.size_wh != anchor.thumbnail.size_wh:
            frame = Reference(Thumbnail(cv2.resize(thumbnail.rgb, anchor.thumbnail.size_wh)))
        match = self._match(frame, where)
        # A lamp lights other things than the sun does. The first such frame after one that matched has to be trusted.
        if match.unmatched and not self.lost and all(own.infrared != infrared for own in self.references):
            return ViewMatch(new=frame)
        return match

    def learn(self, match: ViewMatch) -> None:
        """From a frame that passed every other check."""
        self.lost = match.problem is not None
        if self.lost:
            return
        turn = max((reference.used for reference in self.references), default=0) + 1
        if match.new:
            if len(self.references) >= MAX_REFERENCES:
                self.references.remove(min(self.references[1:], key=self._worth))
            self.references.append(match.new)
        if used := match.new or match.like:
            used.used = turn

    def _worth(self, reference: Reference) -> tuple[bool, int]:
        """The only reference for the day, or for the night, is never dropped."""
        return sum(own.infrared == reference.infrared for own in self.references) == 1, reference.used

    def _match(self, frame: Reference, where: Mask) -> ViewMatch:
        """The anchor is asked first, so that a camera that creeps is measured from it, and not from its last step."""
        anchor, *others = self.references
        width, now = frame.thumbnail.size_wh[0], frame.scenery(where)
        found: ViewMatch | None = None
        for reference in (anchor, *sorted(others, key=lambda reference: -reference.used)):
            home = (-reference.offset_xy[0], -reference.offset_xy[1])
            near, far = correlate(now, reference.scenery(where), home, MOVED_SHARE * width)
            if far.score >= _SURE_SCORE and far.score >= _LEAD * near.score:
                shift = np.hypot(*np.add(far.shift_xy, reference.offset_xy)) / width
                return ViewMatch(f"the view has shifted by {shift:.0%} of its width; {_FIX}")
            if near.score >= _SAME_LIGHT and near.score >= far.score:
                return ViewMatch(like=reference)
            if found and found.new:  # The newest reference has had its chance to make a new one needless.
                break
            if near.score >= _SURE_SCORE and near.score >= _SURE_LEAD * far.score:
                x, y = np.add(near.shift_xy, reference.offset_xy).tolist()
                frame.offset_xy = (x, y)
                found = ViewMatch(like=reference, new=frame)
                if reference is not anchor:
                    break
            elif not self.lost and near.score >= _LEAST_SCORE and near.score >= _LEAD * far.score:
                found = found or ViewMatch(like=reference)
        return found or ViewMatch(f"the picture does not match the anchored view; {_FIX}", anchor, unmatched=True)


def scenery_mask(region: Mask) -> Mask:
    """The picture outside the region, or all of it if the region leaves too little."""
    return ~region if area(~region) >= 0.1 * region.size else np.ones_like(region)
