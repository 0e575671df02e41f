"""Registers memd through the `claude` program, since a running Claude Code rewrites its own file."""

import json
import shutil
import subprocess
from contextlib import suppress

from memd.install.editors.server_entry import SERVER_NAME
from memd.records import Json

_PATIENCE_SECONDS = 60


def is_available() -> bool:
    return shutil.which("claude") is not None


def replace_server(old: Json | None, new: Json | None) -> None:
    if old is not None:
        _run("remove", SERVER_NAME)
    if new is None:
        return
    if old is None:
        # --env takes any number of values, so another option has to follow it.
        variables = [word for name, value in new.get("env", {}).items() for word in ("--env", f"{name}={value}")]
        _run("add", *variables, "--transport", "stdio", SERVER_NAME, "--", new["command"], *new["args"])
        return
    try:
        # Only add-json can carry the options that the user added.
        _run("add-json", SERVER_NAME, json.dumps(new))
    except ValueError:
        with suppress(ValueError):
            _run("add-json", SERVER_NAME, json.dumps(old))
        raise


def _run(action: str, *arguments: str) -> None:
    try:
        done = subprocess.run(
            ["claude", "mcp", action, "--scope", "user", *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_PATIENCE_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise ValueError(f"`claude mcp {action}` did not finish in {_PATIENCE_SECONDS} seconds") from None
    except OSError as error:
        raise ValueError(f"`claude` did not start ({error.strerror})") from None
    if done.returncode:
        reason = (done.stderr.strip() or done.stdout.strip() or f"status {done.returncode}").splitlines()[-1]
        raise ValueError(f"`claude mcp {action}` failed ({reason})")
