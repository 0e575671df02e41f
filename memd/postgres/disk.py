"""The room on the store's disk.

Postgres ends when it cannot add a 16 MB segment to its log, and then needs room to start again. So memd stops writing
just before that, and holds some room back for a start.
"""

import os
import shutil
from contextlib import suppress

from memd.paths import Home

_RESERVE_BYTES = 20 << 20
_LEAST_FREE_BYTES = 18 << 20
_PIECE_BYTES = 256 << 10


class Disk:
    def __init__(self, home: Home) -> None:
        # In the data folder, which may be a disk of its own.
        self._reserve = home.postgres_data / "memd.reserve"
        self._folder = str(home.postgres_data)

    def lacking(self, wanted_bytes: int = 0) -> int:
        """How many bytes must be freed before so many can be written."""
        try:
            free = shutil.disk_usage(self._folder).free
        except OSError:
            return 0
        lacking = wanted_bytes + _LEAST_FREE_BYTES + _RESERVE_BYTES - free
        return max(0, lacking - self._reserved()) if lacking > 0 else 0

    def is_full(self) -> bool:
        return self.lacking() > 0

    def keep_reserve(self) -> None:
        if (missing := _RESERVE_BYTES - self._reserved()) > 0 and not self.is_full():
            with suppress(OSError), self._reserve.open("ab") as file:
                # Random, because a file system may compress.
                file.writelines(os.urandom(_PIECE_BYTES) for _ in range(missing // _PIECE_BYTES))

    def spare_a_little(self) -> None:
        """For a few pages. Enough for a start is kept."""
        with suppress(OSError):
            is_needed = shutil.disk_usage(self._folder).free < _PIECE_BYTES // 2
            if is_needed and self._reserved() > _LEAST_FREE_BYTES:
                os.truncate(self._reserve, self._reserved() - _PIECE_BYTES)

    def release_reserve_if_full(self) -> None:
        if self.is_full():
            self._reserve.unlink(missing_ok=True)

    def _reserved(self) -> int:
        try:
            return self._reserve.stat().st_size
        except OSError:
            return 0


def megabytes(size: int) -> str:
    return f"{-(-size >> 20):,} MB"
