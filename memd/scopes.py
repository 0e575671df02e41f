"""The scope that belongs to a folder."""

import hashlib
import os
from pathlib import Path

from memd.records import GLOBAL_SCOPE


def scope_of(folder: Path) -> str:
    """The path of the git repository that holds the folder, or `global` outside one.

    A linked worktree has the scope of its repository.
    """
    folder = folder.resolve()
    for root in (folder, *folder.parents):
        marker = root / ".git"
        if os.path.exists(marker):  # noqa: PTH110 - Path.exists raises in a folder that cannot be entered
            name = os.fsencode(_main_worktree(marker) or root).decode(errors="backslashreplace")
            # A scope has at most 500 characters.
            return name if len(name) <= 500 else f"{hashlib.sha256(name.encode()).hexdigest()[:16]}…{name[-400:]}"
    return GLOBAL_SCOPE


def _main_worktree(marker: Path) -> Path | None:
    try:
        git_folder = marker.parent / os.fsdecode(marker.read_bytes()).removeprefix("gitdir:").strip()
        common = (git_folder / os.fsdecode((git_folder / "commondir").read_bytes()).strip()).resolve()
    except OSError:
        # An ordinary repository, or a submodule.
        return None
    return common.parent if common.name == ".git" else common
