"""The memd command. What editors wait for is started without loading click, which would take as long as the rest."""

import gc
import os
import sys

_OPTIONS = {"hook": ("--editor", "--scope", "--timeout"), "mcp": ("--agent", "--scope")}


def main() -> None:
    command, *words = sys.argv[1:] or [""]
    given = _plain_arguments(command, words) if command in _OPTIONS else None
    if command == "serve" and not words:
        # The daemon would carry click for as long as it runs.
        from memd.daemon.main import serve as run_daemon
        from memd.paths import Home

        run_daemon(Home())
    elif given is None:
        from memd import cli

        cli.main(prog_name="memd")
    elif command == "hook":
        # Neither collecting garbage nor taking the interpreter down is worth the user's wait.
        gc.disable()
        from memd.hooks.main import run_hook

        timeout = float(given["--timeout"]) if "--timeout" in given else None
        run_hook(given.get(""), given.get("--editor"), "--capture" in given, given.get("--scope"), timeout)
        os._exit(0)
    else:
        from memd.mcp.server import serve

        serve(given.get("--agent"), given.get("--scope"))


def _plain_arguments(command: str, words: list[str]) -> dict[str, str] | None:
    """By option, with a hook's event under "". None for whatever click has to read, explain or refuse."""
    from memd.agents import EDITORS, is_usable_name

    given: dict[str, str] = {}
    rest = iter(words)
    for word in rest:
        if word in _OPTIONS[command]:
            given[word] = next(rest, "")
        elif command == "hook" and (word == "--capture" or not (word.startswith("-") or "" in given)):
            given[word if word == "--capture" else ""] = word
        else:
            return None
    seconds = given.get("--timeout", "1")
    is_valid = (
        all(given.values())
        and seconds.isdecimal()
        and 1 <= int(seconds) <= 600
        and given.get("--editor", "codex") in EDITORS
        and is_usable_name(given.get("--agent", "any"))
    )
    return given if is_valid else None


if __name__ == "__main__":
    main()
