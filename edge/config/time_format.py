"""A camera's own statement of how its file names give the time."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

type TimeSource = TimeFormat | Literal["exif", "arrival"]

_SHORT_NUMBERS = "mdHIMS"
_FIELDS = {
    **dict.fromkeys(_SHORT_NUMBERS + "y", r"\d\d"),
    **dict.fromkeys("aAbB", r"[A-Za-z]{3,9}"),
    "Y": r"\d{4}",
    "j": r"\d{3}",
    "f": r"\d{1,6}",
    "s": r"\d{10}",
    "p": r"[AaPp][Mm]",
    "z": r"Z|[+-]\d\d(?::?\d\d)?",
    "Z": r"UTC|GMT",
}
_SHORTHANDS = {"%F": "%Y-%m-%d", "%T": "%H:%M:%S", "%R": "%H:%M", "%-": "%"}
_MAX_LENGTH = 200
_MAX_WILDCARDS = 3
_EXAMPLE = 'such as "%d-%m-%Y_%H-%M-%S"'


@dataclass(frozen=True)
class TimeFormat:
    """A `strptime` format that is looked for anywhere in a path. `*` stands for any text within one name."""

    pattern: re.Pattern[str]
    fields: tuple[str, ...]
    """The letter of each group of `pattern`."""

    @classmethod
    def parse(cls, text: object) -> TimeFormat:
        """Raises a ValueError that quotes no part of the text."""
        if not isinstance(text, str) or len(text) > _MAX_LENGTH or text.count("*") > _MAX_WILDCARDS:
            raise ValueError(f"write a strptime format in quotes, {_EXAMPLE}, with at most {_MAX_WILDCARDS} of *")
        for shorthand, meaning in _SHORTHANDS.items():
            text = text.replace(shorthand, meaning)
        tokens = re.findall(r"%.?|.", text, re.DOTALL)
        fields = tuple(token[1:] for token in tokens if _is_field(token))
        _check_fields(set(fields))
        parts = map(_pattern, ["*", *tokens[:-1]], tokens, [*tokens[1:], "*"], strict=True)
        return cls(re.compile("".join(parts), re.IGNORECASE), fields)

    @property
    def has_time_of_day(self) -> bool:
        return not {"H", "I", "s"}.isdisjoint(self.fields)

    def find(self, path: str) -> datetime | None:
        """The last time in the path, which is the one nearest to the file. Naive, unless it states its zone."""
        for match in reversed(list(self.pattern.finditer(path))):
            values = dict(zip(self.fields, match.groups(), strict=True))
            if "s" in values:
                return datetime.fromtimestamp(int(values["s"]), UTC)
            layout = " ".join(f"%{field}" for field in values)
            try:
                found = datetime.strptime(" ".join(values.values()), layout)  # noqa: DTZ007
            except ValueError:
                continue
            return found.replace(tzinfo=UTC) if "Z" in values and "z" not in values else found
        return None


def parse_time_source(text: object) -> TimeSource:
    match text:
        case "exif":
            return "exif"
        case "arrival":
            return "arrival"
    return TimeFormat.parse(text)


def _is_field(token: str) -> bool:
    return token.startswith("%") and token != "%%"


def _check_fields(fields: set[str]) -> None:
    if not fields <= _FIELDS.keys():
        raise ValueError(f"use only these after %: {' '.join(sorted(_FIELDS))}")
    has_day = "j" in fields or ("d" in fields and fields & {"m", "b", "B"})
    if "s" not in fields and not (has_day and fields & {"Y", "y"}):
        raise ValueError(f"it needs the year, the month and the day, {_EXAMPLE}")
    if ("I" in fields) != ("p" in fields):
        raise ValueError("use %I and %p together for a 12-hour clock, or %H alone for a 24-hour clock")
    if fields & {"M", "S"} and not fields & {"H", "I"}:
        raise ValueError("%M is the minute, so it needs the hour, %H. The month is %m")


def _pattern(before: str, token: str, after: str) -> str:
    if token == "*":
        return "[^/]*?"
    if token.isspace():
        return r"\s+"
    if not _is_field(token):
        return re.escape(token[0])
    # A leading zero may be left out only where a separator shows where the number ends.
    separated = not any(_is_field(other) and other[1] not in "aAbBpzZ" for other in (before, after))
    digits = r"\d\d?" if token[1] in _SHORT_NUMBERS and separated else _FIELDS[token[1]]
    start = r"(?<!\d)" if before == "*" else ""
    end = r"(?!\d)" if after == "*" else ""
    return f"{start}({digits}){end}"
