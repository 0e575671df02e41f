"""memd's hooks in Claude Code's settings, beside the user's own."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath

from memd.install import program
from memd.install.editors.settings_text import Keys, SettingsText
from memd.records import Json

_ARGUMENTS = {"SessionStart": "SessionStart", "UserPromptSubmit": "UserPromptSubmit", "Stop": "Stop --capture"}
_TIMEOUT_SECONDS = 10
_WORD = r"""(?:'[^']*'|"[^"\\]*"|\\.|[^\s'"\\])+"""
_COMMAND = re.compile(
    rf"(?:MEMD_HOME=(?P<home>{_WORD}) +)?(?P<variables>(?:\w+={_WORD} +)*)"
    rf"(?P<program>{_WORD}(?:(?: -P)? -m memd)?) +hook +(?P<arguments>.+)"
)


@dataclass(frozen=True)
class Hooks:
    # None leaves capture on or off, as it is.
    capture: bool | None = None

    def excerpt(self, settings: SettingsText) -> Json:
        events = {event: [_group(found[0]) for _, found in _find(settings, event)] for event in _ARGUMENTS}
        used = {event: groups for event, groups in events.items() if groups}
        return {"hooks": used} if used else {}

    def is_stale(self, settings: SettingsText) -> bool:
        return not all(_runs_this_installation(found) for event in _ARGUMENTS for _, found in _find(settings, event))

    def add(self, settings: SettingsText) -> None:
        if self.capture is False:
            _remove_event(settings, "Stop", None)
        home = None
        for event, arguments in _ARGUMENTS.items():
            present = list(_find(settings, event))
            for keys, found in present:
                home = found["home"]
                start = found["program"] if _runs_this_installation(found) else shlex.join(program.command())
                command = f"{_assignment(home)}{found['variables']}{start} hook {found['arguments']}"
                if command != found[0]:
                    settings.put((*keys, "command"), command)
            if not present and (event != "Stop" or self.capture):
                command = f"{_assignment(home)}{shlex.join(program.command())} hook {arguments}"
                settings.put(("hooks", event, len(settings.get(("hooks", event), list) or [])), _group(command))

    def remove(self, settings: SettingsText, original: SettingsText | None) -> None:
        if self.excerpt(settings):
            for event in _ARGUMENTS:
                _remove_event(settings, event, original)
            if original is None or "hooks" not in original.data():
                settings.remove_if_empty(("hooks",))


def _group(command: str) -> Json:
    return {"hooks": [{"type": "command", "command": command, "timeout": _TIMEOUT_SECONDS}]}


def _assignment(quoted_home: str | None) -> str:
    passed = shlex.split(quoted_home)[0] if quoted_home else None
    if (home := program.home_to_pass(passed)) is None:
        return ""
    return f"MEMD_HOME={quoted_home if home == passed else shlex.quote(home)} "


def _runs_this_installation(found: re.Match[str]) -> bool:
    return program.is_this_installation(shlex.split(found["program"]))


def _find(settings: SettingsText, event: str) -> Iterator[tuple[Keys, re.Match[str]]]:
    for group_number, group in enumerate(settings.get(("hooks", event), list) or []):
        hooks = group.get("hooks") if isinstance(group, dict) else None
        for number, hook in enumerate(hooks if isinstance(hooks, list) else []):
            found = _COMMAND.fullmatch(str(hook.get("command"))) if isinstance(hook, dict) else None
            if found and PurePath(shlex.split(found["program"])[-1]).name == "memd":
                yield ("hooks", event, group_number, "hooks", number), found


def _remove_event(settings: SettingsText, event: str, original: SettingsText | None) -> None:
    present = list(_find(settings, event))
    for keys, _ in reversed(present):
        is_alone = len(settings.data()["hooks"][event][keys[2]]["hooks"]) == 1
        settings.remove(keys[:3] if is_alone else keys)
    if present and (original is None or original.get(("hooks", event), list) is None):
        settings.remove_if_empty(("hooks", event))
