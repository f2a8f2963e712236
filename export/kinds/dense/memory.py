"""Keeping freed memory for the next training step, which needs just as much."""

import ctypes
import platform

# From glibc's malloc.h.
_M_TRIM_THRESHOLD = -1
_M_MMAP_MAX = -4
_MOST_KEPT_BYTES = 2**30


def reuse_freed_memory() -> None:
    """For the rest of this process. Otherwise glibc gives it back, and Linux must clear each page again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_TRIM_THRESHOLD, _MOST_KEPT_BYTES)
        libc.mallopt(_M_MMAP_MAX, 0)
