"""How another program starts this installation of memd."""

import os
import sys
import sysconfig
from pathlib import Path

from memd.errors import Unavailable
from memd.paths import Home, default_home


def command() -> list[str]:
    # Links are not followed: they outlast an upgrade, and the versioned folder behind them may not.
    for script in (Path(sys.argv[0]), Path(sysconfig.get_path("scripts")) / "memd"):
        if script.name == "memd" and os.access(script, os.X_OK) and script.is_file():
            return [str(script.parent.resolve() / "memd" if ".." in script.parts else script.absolute())]
    # -P, or a folder called memd in the user's project would be imported instead.
    return [sys.executable, "-P", "-m", "memd"]


def is_this_installation(words: list[str]) -> bool:
    program, *arguments = command()
    if not words or not words[0].startswith("/") or words[1:] != arguments:
        return False
    # Every virtual environment's python is a link to the same file.
    return words[0] == program if arguments else os.path.realpath(words[0]) == os.path.realpath(program)


def require_lasting() -> None:
    if "archive-v0" in Path(sys.prefix).parts:
        raise Unavailable("This memd runs from uv's cache, which gets cleared. Install it with `uv tool install`.")


def home_to_pass(passed_so_far: str | None) -> str | None:
    """The MEMD_HOME to hand on. A shell that lacks the variable does not move anyone to another store."""
    if not os.environ.get("MEMD_HOME"):
        return passed_so_far
    root = Home().root
    return None if root == default_home().resolve() else str(root)
