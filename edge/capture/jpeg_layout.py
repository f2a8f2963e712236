"""The segments of a JPEG, found without decoding it."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

SIGNATURE = b"\xff\xd8\xff"
START_OF_SCAN = 0xDA
END_OF_IMAGE = 0xD9
SEQUENTIAL_FRAMES = (0xC0, 0xC1)
RESTART = re.compile(rb"\xff([\xd0-\xd7])")

_MARKER = re.compile(rb"\xff([\xc0-\xcf\xd9-\xfe])")
"""Any but the start marker and the restart markers, which begin no segment."""
_SCAN_MARKER = b"\xff\xda"
_MAX_SEGMENTS = 10_000
_HUFFMAN_TABLES = 0xC4
_LUMA_DETAIL_TABLE = 0x10
_END_OF_BLOCK = b"\0"
_HOLE = bytes(128)
"""As picture data, this is several blocks in which every coefficient is the same."""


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
    if data.count(_SCAN_MARKER) <= limit:
        return False
    scans = (segment for segment in segments(data) if segment.marker == START_OF_SCAN)
    return any(islice(scans, limit, None)) or end_of_picture(data) is None


def has_hole(data: bytes) -> bool:
    """Whether zeros stand in the middle of the picture data. They can decode with no warning, as a band of noise."""
    last = data.rfind(_HOLE)
    if last < 0 or data.find(_SCAN_MARKER, last) >= 0:  # Zeros before a scan are in a header, such as EXIF.
        return False
    found = list(segments(data))
    if not any(segment.marker in SEQUENTIAL_FRAMES for segment in found) or _zeros_are_flat_blocks(data, found):
        return False
    scans = (data[segment.end : segment.next_start] for segment in found if segment.marker == START_OF_SCAN)
    runs = (run for scan in scans if _HOLE in scan for run in RESTART.split(scan))
    return any(_HOLE in run.rstrip(b"\0\xff") for run in runs)


def _zeros_are_flat_blocks(data: bytes, found: list[Segment]) -> bool:
    """A table that is fitted to a mostly flat picture gives its first code, all zeros, to the end of a block."""
    for segment in found:
        at = segment.start + 4
        while segment.marker == _HUFFMAN_TABLES and at < min(segment.end, len(data)):
            symbols = at + 17  # After the table's number, and a count for each of 16 code lengths.
            if data[at] == _LUMA_DETAIL_TABLE:
                return data[symbols : symbols + 1] == _END_OF_BLOCK
            at = symbols + sum(data[at + 1 : symbols])
    return False
