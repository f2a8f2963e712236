"""The stretch of time that a camera's page shows. It is in the page's address, so that Back and reloading keep it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from edge.config.units import DAY, HOUR
from edge.store.summaries import midnight

RANGES = {"hour": HOUR, "day": DAY, "week": 7 * DAY, "month": 31 * DAY, "year": 366 * DAY}
_STEPS = ((HOUR, 10), (DAY + HOUR, 300), (7 * DAY + HOUR, 1800), (31 * DAY + HOUR, 7200))
"""Up to so many seconds in all, so many to a point. Longer periods have whole days."""
_MOST_DAY_POINTS = 370
_FIRST_DAY, _LAST_DAY = date(1970, 1, 3), date(2200, 1, 1)


@dataclass(frozen=True)
class Period:
    start: float
    end: float
    zone: ZoneInfo
    name: str | None = None
    """One of RANGES, or None for chosen dates."""
    back: int = 0
    """How many of its own lengths ago such a range ends."""

    @classmethod
    def asked(cls, query: Mapping[str, str], zone: ZoneInfo, now: float, usual: str) -> Period:
        """From `from` and `to`, or from `range` and `back`. Raises ValueError, in plain words."""
        if query.get("from") or query.get("to"):
            today = datetime.fromtimestamp(now, zone).date().isoformat()
            try:
                days = sorted(map(date.fromisoformat, (query.get("from") or query["to"], query.get("to") or today)))
            except ValueError:
                raise ValueError("Write a date as year-month-day, such as 2027-01-31.") from None
            first, last = (min(max(day, _FIRST_DAY), _LAST_DAY) for day in days)
            return cls(midnight(first, zone), midnight(last + timedelta(1), zone), zone)
        name, back = query.get("range", usual), query.get("back", "0")
        if name not in RANGES or not (back.isdecimal() and len(back) < 7):
            raise ValueError(f"A range is one of {', '.join(RANGES)}, and goes back a whole number of times.")
        end = max(now - int(back) * RANGES[name], 400 * DAY)
        return cls(end - RANGES[name], end, zone, name, int(back))

    @property
    def first_day(self) -> date:
        return datetime.fromtimestamp(self.start, self.zone).date()

    @property
    def last_day(self) -> date:
        return datetime.fromtimestamp(self.end - 1, self.zone).date()

    def query(self, later_by: int = 0) -> dict[str, object]:
        """What asks for this period, or for one so many of its lengths later."""
        if self.name:
            return {"range": self.name, "back": max(self.back - later_by, 0) or None}
        shift = later_by * (self.last_day - self.first_day + timedelta(1))
        return {"from": self.first_day + shift, "to": self.last_day + shift}

    def edges(self) -> list[float]:
        """Of the chart's points. Days are cut at the camera's own midnight."""
        if step := next((step for most, step in _STEPS if self.end - self.start <= most), None):
            first = self.start // step * step
            return [first + step * n for n in range(math.ceil((self.end - first) / step) + 1)]
        count = (self.last_day - self.first_day).days + 1
        days = range(0, count, math.ceil(count / _MOST_DAY_POINTS))
        return [midnight(self.first_day + timedelta(n), self.zone) for n in (*days, count)]
