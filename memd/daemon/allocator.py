"""Keeps glibc from holding on to freed memory. With another C library, this does nothing."""

import ctypes
import platform
import time

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8
_WORK_BETWEEN_TRIMS_SECONDS = 0.1


def share_one_heap() -> None:
    """Call this before any thread starts. Otherwise each gets a heap, which stays as large as it ever was."""
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)


class Trimmer:
    def __init__(self) -> None:
        self._trimmed_at = 0.0

    def trim_after_work(self) -> None:
        """Give free pages back to the system, unless the process has been idle since the last time."""
        if _GLIBC and time.process_time() - self._trimmed_at > _WORK_BETWEEN_TRIMS_SECONDS:
            _GLIBC.malloc_trim(0)
            self._trimmed_at = time.process_time()
