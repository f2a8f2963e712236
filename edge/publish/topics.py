"""A site's topics."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Topics:
    """The names of one site's topics. With `+` for a name, they are filters."""

    prefix: str
    site: str

    @property
    def status(self) -> str:
        return f"{self.prefix}/{self.site}/status"

    @property
    def health(self) -> str:
        return f"{self.prefix}/{self.site}/health"

    @property
    def ended(self) -> str:
        return f"{self.prefix}/{self.site}/ended"

    def of_camera(self, camera: str, leaf: str) -> str:
        return f"{self.prefix}/{self.site}/{camera}/{leaf}"

    def retained(self, cameras: Iterable[str]) -> list[str]:
        of_cameras = [self.of_camera(camera, leaf) for camera in cameras for leaf in ("state", "picture")]
        return [self.status, self.health, self.ended, *of_cameras]
