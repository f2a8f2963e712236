"""What the dashboard needs from a box or a collector."""

from typing import Protocol

from edge.store.summaries import Records
from edge.web.card import Card


class Source(Protocol):
    """A box's database, or a collector's."""

    def records(self, site: str, camera: str) -> Records: ...

    def cards(self, only: tuple[str, str] | None = None) -> list[Card]:
        """Every camera, or the one with this site and name."""

    def notes(self) -> list[str]:
        """Warnings that belong to no site."""

    def picture_tag(self, site: str, camera: str) -> str | None:
        """Changes with the camera's latest picture. None if it has none."""

    def picture(self, site: str, camera: str, event_id: str | None = None) -> bytes | None:
        """The latest picture, or an event's, as a JPEG with its overlay."""
