"""What the dashboard needs from a box or a collector."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple, Protocol

from flask import Blueprint

from edge.reading import Extraction
from edge.store.summaries import Records
from edge.web.card import Card


class LatestPicture(NamedTuple):
    """A collector knows only when it was received, and not its reading."""

    at: str
    version: str
    """Changes whenever the picture or its overlay does."""
    reading_id: str | None = None


class Source(Protocol):
    """A box's database, or a collector's."""

    def records(self, site: str, camera: str) -> Records: ...

    def cards(self, only: tuple[str, str] | None = None) -> list[Card]:
        """Every camera, or the one with this site and name."""

    def notes(self) -> list[str]:
        """Warnings that belong to no site."""

    def own_pages(self) -> list[Blueprint]:
        """Those that only this kind of source has."""

    def geometry(self, site: str, camera: str) -> str | None:
        """The digest of the region in the config, if that can be edited here."""

    def latest_picture(self, site: str, camera: str, since: str | None = None) -> LatestPicture | None:
        """The one that says most about the present. None if it is older than `since`."""

    def save_extractions(self, entries: Sequence[Extraction]) -> None:
        """All of them, or none."""

    def daily_pictures(self, card: Card, start: float, end: float) -> list[tuple[date, bytes]]:
        """A small JPEG of the region for each day that has one."""

    def has_picture(self, site: str, camera: str, reading_id: str) -> bool: ...

    def picture(self, site: str, camera: str, reading_id: str | None = None, *, plain: bool = False) -> bytes | None:
        """The latest picture, or a reading's, as a JPEG. Unless it is `plain`, it has its overlay."""
