"""What a model file says about itself."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

FORMAT = 1
DEFAULT_MARGIN = 128

Precision = Literal["fp32", "fp16", "int8"]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class Agreement(_Record):
    """How closely trash masks follow a reference's, with pixels pooled over the frames."""

    iou: float
    area_error: float
    """The sum of each frame's absolute area difference, over the reference's total area."""
    frames: int


class Variant(_Record):
    enabled: bool = True
    agreement: Agreement | None = None
    """For fp32, with the source model; for the others, with fp32. None if it could not be measured."""


class Training(_Record):
    source: str = ""
    split: str | None = None
    frames: dict[str, str] = {}
    """Each frame that was learned from, as LOCATION/NAME, by the SHA-256 of its file."""
    infrared: bool = False


class Manifest(_Record):
    format: int = FORMAT
    kind: str
    classes: list[str] = Field(max_length=10_000)
    trash_class: str | list[str] | None = None
    size: int = Field(ge=32, le=8192)
    """Frames are scaled so that their longer side has this many pixels."""
    margin: int | None = Field(default=None, ge=0)
    """Context around the region's box, in pixels at that scale. None shows the model the whole frame."""
    margin_agreement: Agreement | None = None
    settings: dict[str, float] = {}
    """The kind's own thresholds."""
    variants: dict[Precision, Variant] = {"fp32": Variant()}
    trained_on: Training = Training()
