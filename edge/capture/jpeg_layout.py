"""The segments of a JPEG, found without decoding it."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

SIGNATURE = b"\xff\xd8\xff"
START_OF_SCAN = 0xDA
END_OF_IMAGE = 0xD9

_MARKER = re.compile(rb"\xff([\xc0-\xcf\xd9-\xfe])")
"""Any but the start marker and the restart markers, which begin no segment."""
_MAX_SEGMENTS = 10_000


class Segment(NamedTuple):
    """Where one segment lies in the file."""

    marker: int
    start: int
    end: int
    next_start: int
    """After a scan's header, the bytes up to here are its picture data. After any other, they are stray."""


def segments(data: bytes | bytearray) -> Iterator[Segment]:
    """Up to the end marker, which is the last. A file that is cut short has none."""
    match = _MARKER.search(data)
    for _ in range(_MAX_SEGMENTS):
        if not match:
            return
        marker = match[1][0]
        if marker == END_OF_IMAGE:
            yield Segment(marker, match.start(), match.end(), match.end())
            return
        end = match.end() + int.from_bytes(data[match.end() : match.end() + 2])
        following = _MARKER.search(data, end)
        yield Segment(marker, match.start(), end, following.start() if following else len(data))
        match = following


def end_of_picture(data: bytes | bytearray) -> int | None:
    """The place just after the end marker. A thumbnail's own does not count."""
    return next((segment.end for segment in segments(data) if segment.marker == END_OF_IMAGE), None)


def has_more_scans(data: bytes, limit: int) -> bool:
    """What trails the picture, such as a phone's video clip, does not count."""
    if data.count(bytes([0xFF, START_OF_SCAN])) <= limit:
        return False
    scans = (segment for segment in segments(data) if segment.marker == START_OF_SCAN)
    return any(islice(scans, limit, None)) or end_of_picture(data) is None
