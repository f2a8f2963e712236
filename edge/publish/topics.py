"""A site's topics, and the payloads that are not readings."""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from edge.reading import Reading, format_time


@dataclass(frozen=True)
class Topics:
    root: str
    """`PREFIX/SITE`."""

    @property
    def status(self) -> str:
        return f"{self.root}/status"

    @property
    def health(self) -> str:
        return f"{self.root}/health"

    def of_camera(self, camera: str, leaf: str) -> str:
        return f"{self.root}/{camera}/{leaf}"


class Resend(BaseModel):
    """A request for a range of `seq`, both ends included. Without `box`, it means the present one."""

    model_config = ConfigDict(strict=True, defer_build=True)

    first: int = Field(alias="from", ge=0, lt=2**63)
    last: int = Field(alias="to", ge=0, lt=2**63)
    box: str | None = None


def state_payload(latest: Reading, good: Reading | None, full_at: float | None, next_expected: float) -> dict[str, Any]:
    return {
        "site": latest.site,
        "camera": latest.camera,
        "status": latest.status,
        "detail": latest.detail,
        "status_at": latest.captured_at,
        "coverage": good and good.coverage,
        "coverage_at": good and good.captured_at,
        "time_sure": latest.time_sure and (good is None or good.time_sure),
        "in_system_m2": good and good.in_system_m2,
        "fill": round(good.coverage / full_at, 4) if good and good.coverage is not None and full_at else None,
        "next_expected_at": format_time(next_expected),
    }
