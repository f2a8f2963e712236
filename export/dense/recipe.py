"""The one recipe. docs/dense.md has the comparisons that chose its values."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    encoder: str = "resnet18.a1_in1k"
    size: int = 1000
    """The longer side of a frame. A 12-megapixel JPEG decodes straight to this, at a quarter."""
    steps: int = 1200
    batch: int = 12
    crop: int = 96
    encoder_rate: float = 1e-3
    decoder_rate: float = 3e-3
    seed: int = 0
