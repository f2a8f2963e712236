"""Durations, sizes, hours of the day and ports, as people write them."""

import ipaddress
import re
from dataclasses import dataclass
from datetime import time

HOUR = 3600.0
DAY = 86400.0
_SECONDS = {"s": 1, "m": 60, "h": HOUR, "d": DAY}
_BYTES = {"MB": 10**6, "GB": 10**9}
_NUMBER = r"\d{1,9}(?:\.\d{1,9})?"


def parse_duration(text: object) -> float:
    """Seconds in "90s", "15m", "1h30m" or "30d"."""
    if not isinstance(text, str) or not re.fullmatch(rf"\s*(?:{_NUMBER} ?[smhd]\s*){{1,4}}", text):
        raise ValueError('write a number and a unit (s, m, h or d) in quotes, such as "15m"')
    parts = re.findall(rf"({_NUMBER}) ?([smhd])", text)
    return sum(float(number) * _SECONDS[unit] for number, unit in parts)


def parse_size(text: object) -> int:
    """Bytes in "500MB" or "2GB"."""
    match = re.fullmatch(rf"({_NUMBER}) ?(MB|GB)", text.strip().upper()) if isinstance(text, str) else None
    if not match:
        raise ValueError('write a number and MB or GB in quotes, such as "500MB"')
    return round(float(match[1]) * _BYTES[match[2]])


@dataclass(frozen=True)
class Hours:
    """A daily span, both ends included, which may run past midnight."""

    start: time
    end: time

    @classmethod
    def parse(cls, text: object) -> Hours:
        clock = r"([01]?\d|2[0-3]|24(?=:00)):([0-5]\d)"
        match = re.fullmatch(rf"{clock} ?- ?{clock}", text.strip()) if isinstance(text, str) else None
        if not match:
            raise ValueError('write the first and last time of day, such as "06:00-19:00"')
        start_hour, start_minute, end_hour, end_minute = map(int, match.groups())
        if (start_hour, start_minute) == (end_hour, end_minute):
            raise ValueError("the two times are equal; leave the key out to capture all day")
        return cls(time(start_hour % 24, start_minute), time(end_hour, end_minute) if end_hour < 24 else time.max)

    def __str__(self) -> str:
        return f"{self.start:%H:%M}-{self.end:%H:%M}"

    def __contains__(self, moment: time) -> bool:
        if self.start < self.end:
            return self.start <= moment <= self.end
        return moment >= self.start or moment <= self.end


@dataclass(frozen=True)
class Endpoint:
    """An address to listen on."""

    host: str
    port: int

    @classmethod
    def parse(cls, text: object) -> Endpoint | None:
        if text == "off":
            return None
        match = re.fullmatch(r"(?:([\w.-]+|\[[0-9a-fA-F:]+\]):)?(\d{1,5})", str(text))
        if not match or int(match[2]) > 65535:
            raise ValueError('write an address and a port, such as "127.0.0.1:8080", or "off"')
        return cls((match[1] or "127.0.0.1").strip("[]"), int(match[2]))

    @property
    def loopback(self) -> bool:
        return is_loopback(self.host)

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
