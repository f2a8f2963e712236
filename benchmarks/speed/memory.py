"""The peak memory of a process, as Linux counts it."""

import re
from pathlib import Path


def peak_mb(pid: int) -> float | None:
    """The most that it has held so far. None where there is no /proc, or the process has ended."""
    try:
        found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    except OSError:
        return None
    return int(found[1]) / 1024 if found else None
