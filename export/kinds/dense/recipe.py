"""The one recipe. docs/dense.md has the comparisons that chose its values."""

from dataclasses import dataclass

DEFAULT_ENCODER = "efficientnet_lite0.ra_in1k"
MOST_STEPS = 1800


@dataclass(frozen=True)
class Recipe:
    encoder: str
    steps: int
    seed: int = 0
    batch: int = 12
    crop: int = 96
    encoder_rate: float = 6e-4
    decoder_rate: float = 3e-3


def usual_size(longest_side: int) -> int:
    """Half of the frame, which a JPEG decodes straight to, and which gives each crop enough context."""
    return min(1000, max(longest_side // 2, min(longest_side, 400)))


def usual_steps(labelled_pixels: int) -> int:
    """More where there is more to learn from. The pixels are at the model's scale."""
    return min(MOST_STEPS, 600 + labelled_pixels // 6000)
