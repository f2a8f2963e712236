"""Telling a whole JPEG with a camera's quirks from a damaged one. libjpeg warns about both in the same words.

It reports only its first warning, so a harmless one would hide damage further on. The quirks are therefore
removed, and each run of picture data is decoded on its own.
"""

import math
import re
import struct
from collections.abc import Iterator

import simplejpeg

from edge.capture.jpeg_layout import END_OF_IMAGE, RESTART, SEQUENTIAL_FRAMES, START_OF_SCAN, Segment, segments
from edge.capture.limits import MAX_SCANS

_START = b"\xff\xd8"
_END = b"\xff\xd9"
_RESTART_INTERVAL = 0xDD
_JFIF = 0xE0
_ADOBE = 0xEE
_METADATA = range(0xE0, 0xFF)
_ALL_COEFFICIENTS = bytes([0, 63, 0])
_LEFT_OVER = re.compile(r"(\d+) extraneous bytes before marker 0xd9")
_OWN_FILLER = 4
"""A run of picture data can end in this many bytes that look like the filler after it."""
_MAX_STRAY = 16
"""Bytes after a run that are not filler. Webcams leave up to 10. Any more may be picture data that damage displaced."""
_MAX_RUNS = 200_000


def repair_jpeg(data: bytes) -> bytes:
    """The same picture, proved whole, for a decoder that ignores warnings. Raises ValueError for damage."""
    found = list(segments(data))
    if not found or found[-1].marker != END_OF_IMAGE:
        raise ValueError("it has no end marker")
    if sum(segment.marker == START_OF_SCAN for segment in found) > MAX_SCANS:
        raise ValueError("it has too many scans")
    sequential = any(segment.marker in SEQUENTIAL_FRAMES for segment in found)
    repaired = _START
    for segment in found[:-1]:
        repaired += _tidy_header(segment, data, sequential=sequential)
        if segment.marker == START_OF_SCAN:
            repaired += _whole_scan(repaired, data[segment.end : segment.next_start], sequential=sequential)
    return repaired + _END


def _tidy_header(segment: Segment, data: bytes, *, sequential: bool) -> bytes:
    """Values that libjpeg warns about and then ignores become the ones that it uses instead."""
    header = data[segment.start : segment.end]
    if segment.marker == _JFIF and header[4:9] == b"JFIF\0":
        return header[:9] + b"\1" + header[10:]
    if segment.marker == _ADOBE and header[4:9] == b"Adobe":
        known_colours = header[15:16] in (b"\0", b"\1", b"\2")
        return header if known_colours else b""
    if segment.marker == START_OF_SCAN and sequential:
        return header[:-3] + _ALL_COEFFICIENTS
    return b"" if segment.marker in _METADATA else header


def _whole_scan(before: bytes, scan: bytes, *, sequential: bool) -> bytes:
    """`before` is all of the picture that leads up to this scan."""
    pieces = RESTART.split(scan, _MAX_RUNS)
    runs = pieces[::2]
    markers = pieces[1::2]
    if not sequential or not markers:
        return _whole_run(before, scan)
    if any(marker[0] % 8 != number % 8 for number, marker in enumerate(markers)):
        raise ValueError("a restart marker is missing")
    whole = []
    for number, header in enumerate(_headers_of_runs(before)):
        if number == len(runs):
            raise ValueError("its data ends early")
        whole.append(_whole_run(header, runs[number]))
    if any(len(_without_filler(run)) > _MAX_STRAY for run in runs[len(whole) :]):
        raise ValueError("it has more data than its size holds")
    return whole[0] + b"".join(b"\xff" + marker + run for marker, run in zip(markers, whole[1:], strict=False))


def _headers_of_runs(header: bytes) -> Iterator[bytes]:
    """For each run between restart markers, the header of a small picture that holds that run alone."""
    starts = {segment.marker: segment.start for segment in segments(header)}
    frame = next(starts[marker] for marker in SEQUENTIAL_FRAMES if marker in starts)
    if _RESTART_INTERVAL not in starts:
        raise ValueError("it has restart markers, but no interval")
    (interval,) = struct.unpack_from(">H", header, starts[_RESTART_INTERVAL] + 4)
    height, width, channels = struct.unpack_from(">HHB", header, frame + 5)
    sampling = header[frame + 11 : frame + 10 + 3 * channels : 3] if channels > 1 else b"\x11"
    unit_width = 8 * max(factors >> 4 for factors in sampling)
    unit_height = 8 * max(factors & 15 for factors in sampling)
    columns = math.ceil(width / unit_width)
    units = columns * math.ceil(height / unit_height)
    for first in range(0, units, interval):
        count = min(interval, units - first)
        across = math.gcd(count, columns)
        size = struct.pack(">HH", count // across * unit_height, across * unit_width)
        yield header[: frame + 5] + size + header[frame + 9 :]


def _whole_run(header: bytes, run: bytes) -> bytes:
    """The run without its padding, if it fills its part of the picture exactly.

    The filler goes first: zeros decode as picture data, and would make up for a piece that is missing.
    """
    run = run.rstrip(b"\xff")  # The standard's own filler.
    run = run[: len(_without_filler(run)) + _OWN_FILLER]
    try:
        simplejpeg.decode_jpeg(header + run + _END, min_width=1, min_height=1, strict=True)
    except ValueError as warning:
        left_over = _LEFT_OVER.search(str(warning))
        if not left_over or int(left_over[1]) > _MAX_STRAY:
            raise
        return run[: -int(left_over[1])]
    return run


def _without_filler(run: bytes) -> bytes:
    return run.rstrip(run[-1:])
