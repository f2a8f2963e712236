"""The deep and the shallow recipe. docs/dense.md has the comparisons that chose their values."""

from dataclasses import dataclass

DEFAULT_ENCODER = "efficientnet_lite0.ra_in1k"
MOST_STEPS = 8000
_LEAST_STEPS = 600
_STEPS_FOR_A_FRAME = 24
MANY_FRAMES = 100
"""From here on a model may take twice as long to run, so it is deep at any size."""
FAST_DEEP_SIZE = 648
"""At this size the deep network runs as fast as the shallow one at its largest. It is a quarter of a 5 MP frame."""


@dataclass(frozen=True)
class Recipe:
    encoder: str
    steps: int
    seed: int
    is_deep: bool
    batch: int
    crop: int
    encoder_rate: float
    trash_bias: float
    """Added to the trained logits. In new scenes the deep network finds too little, and this evens out its area."""
    decoder_rate: float = 3e-3

    @classmethod
    def deep(cls, encoder: str, steps: int, seed: int) -> Recipe:
        """The whole encoder, kept close to its pretraining. It tells trash by shape and surroundings."""
        return cls(encoder, steps, seed, is_deep=True, batch=6, crop=160, encoder_rate=2e-4, trash_bias=0.75)

    @classmethod
    def shallow(cls, encoder: str, steps: int, seed: int) -> Recipe:
        """The first block of each early stage, trained freely. It tells trash by colour and texture."""
        return cls(encoder, steps, seed, is_deep=False, batch=12, crop=96, encoder_rate=6e-4, trash_bias=0)


def usual_size(longest_side: int) -> int:
    """Half of the frame, which a JPEG decodes straight to, and which gives each crop enough context."""
    return min(1000, max(longest_side // 2, min(longest_side, 400)))


def usual_steps(frames: int, *, is_deep: bool = True) -> int:
    """More where there is more to learn from. Shallow steps are cheaper, so it takes a third more."""
    steps = min(MOST_STEPS, _LEAST_STEPS + _STEPS_FOR_A_FRAME * frames)
    return steps if is_deep else steps * 4 // 3
