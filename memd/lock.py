"""The lock that a daemon holds for as long as it lives. The system releases it however the daemon ends."""

import fcntl
import os
import time
from pathlib import Path

# The exit status of a daemon that found another one running.
ALREADY_RUNNING = 3


def take_for_life(path: Path) -> bool:
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    # A client that looks at the lock holds it for an instant.
    for _ in range(10):
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.005)
        else:
            # Written in place, which works on a full disk.
            os.pwrite(descriptor, f"{os.getpid():<10}".encode(), 0)
            return True
    os.close(descriptor)
    return False


def holder(path: Path) -> int | None:
    """The pid of the daemon that holds the lock (0 if it has not said yet), or None if none does."""
    try:
        with path.open("rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                recorded = file.read().strip()
                return int(recorded) if recorded.isdigit() else 0
    except (FileNotFoundError, NotADirectoryError):
        pass
    return None
