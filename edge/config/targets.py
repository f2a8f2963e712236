"""`[[notify]]`: whom to tell of which alarms. A collector reads the same tables from a file of their own."""

import re
from collections.abc import Callable
from datetime import time
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo

import tzlocal
from pydantic import BeforeValidator, Field, PlainValidator, model_validator

from edge.config.section import SecretPath, Section, parse_timezone, read_secret
from edge.reading import Kind

USUAL_ALARMS: tuple[Kind, ...] = ("full", "possible_breach", "surge", "blind_camera")


def _time_of_day(text: object) -> time:
    if not (match := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(:00)?", str(text).strip())):
        raise ValueError('write a time of day, such as "07:00"')
    return time(int(match[1]), int(match[2]))


def _list_of_tables(value: object) -> object:
    if not isinstance(value, list):
        raise ValueError("start each target with [[notify]], in double brackets")
    return value


class Target(Section):
    """One `[[notify]]`. Its URL holds a token, so it is never shown."""

    url: str | None = Field(None, repr=False)
    url_file: SecretPath | None = Field(None, repr=False)
    alarms: tuple[Kind, ...] | None = None
    picture: bool = False
    summary: Annotated[time, PlainValidator(_time_of_day)] | None = None
    timezone: Annotated[ZoneInfo, PlainValidator(parse_timezone)] | None = None
    """For `summary`."""

    @model_validator(mode="after")
    def _one_url(self) -> Self:
        if (self.url is None) == (self.url_file is None):
            raise ValueError("give either url or url_file")
        return self

    @property
    def kinds(self) -> tuple[Kind, ...]:
        """A summary takes the place of the usual alarms."""
        return self.alarms if self.alarms is not None else () if self.summary else USUAL_ALARMS

    def zone(self, usual: ZoneInfo | None = None) -> ZoneInfo:
        return self.timezone or usual or tzlocal.get_localzone()

    def read_url(self) -> str:
        """Raises UserError."""
        return (read_secret(self.url_file, "url_file", "the URL") if self.url_file else self.url or "").strip()


Targets = Annotated[tuple[Target, ...], BeforeValidator(_list_of_tables)]


class TargetFile(Section):
    """The `[[notify]]` tables of a collector's file, or of a box's whole config."""

    notify: Targets = ()

    @model_validator(mode="wrap")
    @classmethod
    def _only_the_targets(cls, table: dict[str, Any], validate: Callable[[object], Self]) -> Self:
        return validate({"notify": table.get("notify", [])} if "camera" in table else table)
