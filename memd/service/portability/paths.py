"""Checks the paths that callers give."""

import os
from pathlib import Path

from memd.errors import InvalidParams
from memd.paths import Home


def file_to_write(home: Home, given: str) -> Path:
    path = _absolute(given)
    own_files = (home.config, home.keys, home.lock, home.log, home.postgres_log, home.postgres_data)
    if any(path.is_relative_to(own) for own in own_files):
        raise InvalidParams("`path` is one of memd's own files. Choose another.")
    # Renaming over a device or a pipe would replace it.
    if os.path.lexists(path) and not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises on some errors
        raise InvalidParams(f"{path} is a folder or a device. Name a file.")
    return path


def file_to_read(given: str) -> Path:
    path = _absolute(given)
    if not (os.access(path, os.R_OK) and path.is_file()):
        raise InvalidParams(f"{path} is not a file that can be read.")
    return path


def _absolute(given: str) -> Path:
    if not Path(given).is_absolute():
        raise InvalidParams("`path` must be absolute, because the daemon does not share your working folder.")
    return Path(os.path.realpath(given))
