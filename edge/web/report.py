"""The month's report: one page that needs no other file, and a table."""

import base64
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date
from statistics import median

from jinja2 import Environment, PackageLoader

from edge.config.units import HOUR
from edge.crew.month import Month, month_of
from edge.errors import UserError
from edge.system.spreadsheet import BOM, csv_chunks
from edge.web.card import Card
from edge.web.source import Source
from edge.words import kilograms, local, percent

_ALARMS = ("full", "full_soon", "surge", "possible_breach", "emptied", "blind_camera")
_COLUMNS = (
    "site", "camera", "month", "kg", "extractions", "unweighed", "estimated_kg", "estimated_kg_least",
    "estimated_kg_most", "not_emptied", "hours_full", "median_hours_full_to_emptied", "daylight_measured",
    *(f"alarms_{kind}" for kind in _ALARMS),
)  # fmt: skip
_LONGEST_JOINED = 3
"""Hours. The chart's line breaks at a longer gap."""


@dataclass(frozen=True)
class _Part:
    """One camera's."""

    card: Card
    month: Month
    pictures: list[tuple[date, bytes]]

    @property
    def line(self) -> str:
        """An SVG path, with x in hours and y in percent."""
        means = {n: summary.mean for n, summary in self.month.hours.items() if summary.mean is not None}
        hours = list(means)
        joined = (0 < n - before <= _LONGEST_JOINED for before, n in zip([-99, *hours], hours, strict=False))
        return "".join(
            f"{'L' if is_joined else 'M'}{n} {100 * means[n]:.1f}{'' if is_joined else 'h.01'}"
            for n, is_joined in zip(hours, joined, strict=True)
        )


def parse_month(text: str) -> date:
    if not (match := re.fullmatch(r"(20\d\d)-(0?[1-9]|1[0-2])", text.strip())):
        raise ValueError("write the year and the month, such as 2027-01")
    return date(int(match[1]), int(match[2]), 1)


class Report:
    """For every camera of a box or a collector, or for `only` one."""

    def __init__(self, source: Source, first_day: date, only: tuple[str, str] | None = None) -> None:
        self._first_day = first_day
        self._source = source
        cards = sorted((card for card in source.cards(only) if card.state.camera), key=lambda card: card.name)
        if not cards:
            raise UserError("there is no camera to report on")
        months = {card.name: self._month(card) for card in cards}
        self._months = [
            (card, months[card.name])
            for card in cards
            if not card.is_retired or months[card.name].hours or months[card.name].entries
        ]

    def html(self) -> str:
        with ThreadPoolExecutor(4) as pool:  # Decoding the pictures takes longest.
            parts = list(pool.map(self._with_pictures, self._months))
        pages = Environment(loader=PackageLoader("edge.web"), autoescape=True, trim_blocks=True, lstrip_blocks=True)
        pages.filters.update(local=local, percent=percent, kilograms=kilograms, median=median, base64=_base64)
        return pages.get_template("report.html").render(first_day=self._first_day, parts=parts, hour=HOUR)

    def csv(self) -> str:
        return BOM + "".join(csv_chunks(_COLUMNS, (list(self._cells(*own)) for own in self._months)))

    def _month(self, card: Card) -> Month:
        with self._source.records(card.state.site, card.state.camera).at_once() as records:
            return month_of(records, self._first_day, card.zone, card.now)

    def _with_pictures(self, own: tuple[Card, Month]) -> _Part:
        card, month = own
        return _Part(card, month, self._source.daily_pictures(card, month.start, month.end))

    def _cells(self, card: Card, month: Month) -> Iterator[object]:
        yield from (
            card.state.site,
            card.state.camera,
            f"{self._first_day:%Y-%m}",
            f"{month.kg:.12g}",
            month.weighed,
            month.unweighed,
        )
        yield from map(round, month.estimated) if month.estimated else [None] * 3
        yield from (
            month.not_emptied,
            round(month.hours_full, 1),
            round(median(month.waits), 1) if month.waits else None,
        )
        yield month.daylight_measured and round(month.daylight_measured, 3)
        yield from (month.alarms[kind] for kind in _ALARMS)


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
