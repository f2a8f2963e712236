"""Whether a model's answer can be believed, by its training frames and by the frames that the camera has measured."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from edge.arrays import Array, Mask, area
from edge.checks.appearance import Appearance
from edge.checks.known_view import KnownView
from edge.checks.visibility import Visibility
from edge.checks.water import Unrecognised
from edge.measure.geometry import Geometry

ALLOWED, ALLOWED_OF_COVERAGE = 0.05, 0.12
"""The share of the catchment that may be unrecognised: the first, plus the second of the coverage."""
_WARY = 0.45
"""Of those, in unusual light and on water as rough as its trash: there a model misses more than shows."""
_MAY_DIFFER, _MAY_DIFFER_OF_COVERAGE = 0.02, 0.12
"""The same for a second look. Right answers in drawn light mostly kept an IoU of 0.9, and wrong ones under 0.8."""
_LEAST_PROOF = 0.01
"""Coverage. Where a miss would not show, two looks that both find nothing prove nothing."""
_MOST_STRANGE = 0.25
"""Of rough water in unusual light. Real evening light made up to a fifth of the foam strange."""
_MOST_FOREIGN = 0.1
"""The same for what is too rough or covered, unless the light has recoloured all. Pasted boats made 0.11 or more."""
_RECOLOURED = 0.5
"""Of rough water. With so much of it in a new colour, it is the light that has changed."""

type SecondLook = Callable[[Visibility], float]
"""The share of the catchment on which the model changes its answer once that light is corrected."""

KEPT, _KEPT_AT_ONCE, _KEEP_EVERY = 8, 3, 24
"""A camera's history holds its first measured frames, and then one in so many."""
LASTING = 4
"""Frames in a row after which smooth water of a new colour, in good light, is believed."""


@dataclass(frozen=True, eq=False)
class Trust:
    unrecognised: Mask
    """On the grid of cells."""
    share: float
    """Of the catchment."""
    problem: str | None = None
    """Why the frame is `unfamiliar`."""


@dataclass(frozen=True, eq=False)
class Teaching:
    """What the checks need to know of a model."""

    name: str
    frames: tuple[Appearance, ...] = ()
    """Its training frames, if its file has them."""


@dataclass
class Familiarity:
    """One camera's history, in one view and region."""

    frames: tuple[Appearance, ...] = ()
    """Measured frames, oldest first."""
    model: str | None = None
    """The last to have measured a frame. Another must first show that it knows this water."""
    mat: Mask | None = None
    """The cells that were trash in the last measured frame."""
    since_kept: int = 0
    odd_frames: int = 0
    """In a row, refused for nothing but the water's colour."""
    _known: tuple[object, KnownView] | None = field(default=None, repr=False)

    def judge(
        self,
        frame: Appearance,
        coverage: float,
        geometry: Geometry,
        model: Teaching,
        anchor: Appearance | None,
        second_look: SecondLook,
    ) -> Trust:
        """Learns from a frame that it trusts. The view's `anchor` stands in for a history that has not begun."""
        if self.frames and self.frames[0].size_wh != frame.size_wh:
            frame = Appearance(cv2.resize(frame.cells, self.frames[0].size_wh, interpolation=cv2.INTER_NEAREST))
        known = self._known_for(frame, geometry, model, anchor)
        seen, unusual, problem = known.light(frame)
        if unusual or problem:
            self.odd_frames = 0
        if problem:
            return Trust(known.catchment, 1.0, problem)

        mat = np.zeros_like(known.catchment) if self.mat is None else self.mat
        doubts = known.water.examine(frame, seen, mat, usual_light=not unusual) if known.water else None
        if doubts is None:
            trust = Trust(np.zeros_like(known.catchment), 0.0)
        elif unusual:
            trust = _trust_in_unusual_light(doubts, coverage, known, unusual, _MOST_FOREIGN)
        else:
            trust = self._judge_in_usual_light(frame, coverage, model, known, doubts, mat)
            if not (trust.problem and _is_recoloured(frame, known, doubts)):
                return trust
            unusual = trust.problem
            trust = _trust_in_unusual_light(doubts, coverage, known, unusual, _MOST_STRANGE)
        if trust.problem:
            return trust
        if unusual and second_look(seen) > _MAY_DIFFER + _MAY_DIFFER_OF_COVERAGE * coverage:
            return Trust(known.catchment, 1.0, unusual)
        self._learn(frame, model, keep=doubts is None)
        return trust

    def _judge_in_usual_light(
        self, frame: Appearance, coverage: float, model: Teaching, known: KnownView, doubts: Unrecognised, mat: Mask
    ) -> Trust:
        catchment = known.catchment
        usual = not doubts.veiled
        allowed = _allowed(coverage, wary=doubts.veiled or not known.shows_misses)
        trust = _trust(doubts.cells, catchment)
        if trust.share <= allowed:
            keep = usual and self._is_due() and (not self.frames or known.is_as_clear_as_first(frame))
            self._learn(frame, model, keep=keep)
            return trust

        but_for_colour = _trust(doubts.cells - doubts.odd_colour, catchment)
        only_colour = usual and self.model == model.name and but_for_colour.share <= allowed
        is_mud = only_colour and not _lies_on_mat(frame, doubts.odd_colour, mat, catchment)
        self.odd_frames = self.odd_frames + 1 if is_mud else 0
        if self.odd_frames >= LASTING:
            self._learn(frame, model, keep=True)
            return but_for_colour
        return _blamed(trust, doubts)

    def _known_for(
        self, frame: Appearance, geometry: Geometry, model: Teaching, anchor: Appearance | None
    ) -> KnownView:
        """Worked out again only when the history, the region or the model has changed."""
        own = self.frames or ((anchor,) if anchor and anchor.size_wh == frame.size_wh else ())
        proven = self.model == model.name
        key = (own or frame, geometry, model.name, proven)
        if self._known is None or self._known[0] != key:
            history = self.frames if proven or not model.frames else ()
            self._known = key, KnownView(own[0] if own else frame, geometry, model.frames, own, history)
        return self._known[1]

    def _is_due(self) -> bool:
        return len(self.frames) < _KEPT_AT_ONCE or self.since_kept >= _KEEP_EVERY

    def _learn(self, frame: Appearance, model: Teaching, *, keep: bool) -> None:
        self.model = model.name
        self.mat = frame.trash >= 0.5
        self.odd_frames = 0
        self.since_kept = 0 if keep else self.since_kept + 1
        if keep:
            self.frames = (*self.frames[:1], *self.frames[1:][2 - KEPT :], frame)


def _is_recoloured(frame: Appearance, known: KnownView, doubts: Unrecognised) -> bool:
    """Whether the light has changed, although the scenery did not show it."""
    return not known.shows_misses and bool(doubts.odd_colour.sum() > _RECOLOURED * frame.water[known.catchment].sum())


def _trust_in_unusual_light(
    doubts: Unrecognised, coverage: float, known: KnownView, unusual: str, most_foreign: float
) -> Trust:
    """Before the second look. Rough water is known only by its tones and colours, which such light has changed."""
    catchment = known.catchment
    if known.shows_misses:
        trust = _trust(doubts.cells, catchment)
        return trust if trust.share <= _allowed(coverage, wary=True) else _blamed(trust, doubts)
    trust = _trust(doubts.cells - doubts.odd_colour, catchment)
    foreign = (doubts.rough + doubts.covered).sum() / area(catchment)
    is_proven = coverage >= _LEAST_PROOF and trust.share <= _MOST_STRANGE and foreign <= most_foreign
    return trust if is_proven else Trust(catchment, 1.0, unusual)


def _allowed(coverage: float, *, wary: bool) -> float:
    return (ALLOWED + ALLOWED_OF_COVERAGE * coverage) * (_WARY if wary else 1)


def _blamed(trust: Trust, doubts: Unrecognised) -> Trust:
    return replace(trust, problem=f"{trust.share:.0%} of the catchment {doubts.cause}")


def _trust(unrecognised: Array, catchment: Mask) -> Trust:
    return Trust(unrecognised >= 0.5, min(1.0, float(unrecognised.sum()) / area(catchment)))


def _lies_on_mat(frame: Appearance, odd: Array, mat: Mask, catchment: Mask) -> bool:
    """Mud colours the water beside where the mat was as well. A cover that lies on the mat does not."""
    beside = catchment & ~mat
    return bool(odd[mat].sum() > ALLOWED * area(catchment) and odd[beside].sum() < 0.5 * frame.water[beside].sum())
