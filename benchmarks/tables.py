"""Tables for a terminal, which are also Markdown."""

import os
import platform
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from edge.segment.gpu import find_gpu


def cell(value: object, digits: int = 1) -> str:
    return "-" if value is None else f"{value:.{digits}f}" if isinstance(value, float) else str(value)


def markdown(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    texts = [list(header), *([cell(value) for value in row] for row in rows)]
    widths = [max(3, *map(len, column)) for column in zip(*texts, strict=True)]
    texts.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    lines = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:], strict=True)] for row in texts)
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def hardware() -> str:
    name = platform.machine()
    with suppress(OSError, StopIteration):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        name = next(line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    gpu = find_gpu()
    return f"{name}, {os.process_cpu_count()} cores, {gpu.name if gpu else 'no GPU'}"
