"""The shallow, the deep and the wide recipe. docs/dense.md has the comparisons that chose their values."""

from dataclasses import dataclass, replace

DEFAULT_ENCODER = "efficientnet_lite0.ra_in1k"
MOST_STEPS = 7000
_LEAST_STEPS, _STEPS_FOR_A_FRAME = 280, 24
_LEAST_WIDE_STEPS, _WIDE_STEPS_FOR_A_FRAME = 400, 16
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
    trash_bias: float = 0
    """Added to the trained logits. In new scenes the deep network finds too little, and this evens out its area."""
    dropout: float = 0
    """The share of the encoder's channels that is hidden from the decoder in each crop."""
    coarse_weight: float = 0
    """How much the pyramid's level at 1/16 must tell trash by itself, from context alone."""
    relit: float = 1
    """The share of crops that may get drawn light and weather."""
    pasted: float = 0.4
    """The share of crops that get trash from another frame."""
    matted: float = 0.05
    """The share of crops that get a grown mat."""
    decoder_rate: float = 3e-3
    averaged: float = 0.125
    """The model is a running average of the weights, over about this share of training."""

    @classmethod
    def deep(cls, encoder: str, steps: int, seed: int) -> Recipe:
        """The whole encoder, kept close to its pretraining. It tells trash by shape and surroundings."""
        few = cls(encoder, steps, seed, is_deep=True, batch=6, crop=160, encoder_rate=5e-4)
        return replace(few, trash_bias=0.75, dropout=0.15, coarse_weight=1, relit=0.5)

    @classmethod
    def wide(cls, encoder: str, steps: int, seed: int) -> Recipe:
        """The deep network, for many frames. They hold real light and real mats, so less of that is drawn."""
        many = cls(encoder, steps, seed, is_deep=True, batch=4, crop=256, encoder_rate=4e-4)
        return replace(many, trash_bias=1, dropout=0.3, coarse_weight=2, relit=0.3, pasted=0.1, matted=0.02)

    @classmethod
    def shallow(cls, encoder: str, steps: int, seed: int) -> Recipe:
        """The first block of each early stage, trained freely. It tells trash by colour and texture."""
        plain = cls(encoder, steps, seed, is_deep=False, batch=12, crop=96, encoder_rate=3e-3)
        return replace(plain, decoder_rate=8e-3, averaged=0.04, pasted=0.1)


def usual_size(longest_side: int) -> int:
    """Half of the frame, which a JPEG decodes straight to, and which gives each crop enough context."""
    return min(1000, max(longest_side // 2, min(longest_side, 400)))


def choose_recipe(frames: int, encoder: str, steps: int | None, seed: int, *, is_deep: bool) -> Recipe:
    """By default there are more steps where there is more to learn from, and fewer where a step costs more."""
    if is_deep and frames >= MANY_FRAMES:
        return Recipe.wide(
            encoder, steps or min(_LEAST_WIDE_STEPS + _WIDE_STEPS_FOR_A_FRAME * frames, MOST_STEPS), seed
        )
    make = Recipe.deep if is_deep else Recipe.shallow
    return make(encoder, steps or _LEAST_STEPS + _STEPS_FOR_A_FRAME * frames, seed)
