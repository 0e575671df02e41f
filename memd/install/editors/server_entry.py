"""memd's entry in an editor's list of MCP servers."""

from dataclasses import dataclass

from memd.install import program
from memd.install.editors.known import Editor
from memd.install.editors.settings_text import SettingsText
from memd.records import Json

SERVER_NAME = "memd"
_REMOTE_FIELDS = {"url", "httpUrl", "serverUrl"}


@dataclass(frozen=True)
class ServerEntry:
    editor: Editor

    @property
    def _keys(self) -> tuple[str, str]:
        return self.editor.servers_key, SERVER_NAME

    def find(self, settings: SettingsText) -> Json | None:
        entry: Json | None = settings.get(self._keys, dict)
        if entry and _REMOTE_FIELDS & entry.keys():
            raise ValueError(f"it has a remote server that is also called {SERVER_NAME}")
        return entry

    def excerpt(self, settings: SettingsText) -> Json:
        """The entry, without the values that the user added, which may be secret."""
        if (entry := self.find(settings)) is None:
            return {}
        shown: Json = dict.fromkeys(entry, "…")
        shown |= {name: entry[name] for name in ("type", "command") if isinstance(entry.get(name), str)}
        if "args" in entry:
            start, options = _split_arguments(entry)
            shown["args"] = [*start, "mcp", *("…" for _ in options)] if "mcp" in _arguments(entry) else ["…"]
        if isinstance(entry.get("env"), dict):
            shown["env"] = {name: value if name == "MEMD_HOME" else "…" for name, value in entry["env"].items()}
        return {self.editor.servers_key: {SERVER_NAME: shown}}

    def is_stale(self, settings: SettingsText) -> bool:
        entry = self.find(settings)
        return entry is not None and not _starts_this_installation(entry)

    def add(self, settings: SettingsText) -> None:
        entry = self.find(settings)
        fields: Json = {"type": "stdio"} if self.editor.names_transport else {}
        if entry is None or not _starts_this_installation(entry):
            command, *start = program.command()
            fields |= {"command": command, "args": [*start, "mcp", *_split_arguments(entry or {})[1]]}
        if entry is None:
            settings.put(self._keys, fields)
        else:
            for name, value in fields.items():
                if entry.get(name) != value:
                    settings.put((*self._keys, name), value)
        self._pass_home(settings)

    def remove(self, settings: SettingsText, original: SettingsText | None) -> None:
        if self.find(settings) is not None:
            settings.remove(self._keys)
            if original is not None and self.editor.servers_key not in original.data():
                settings.remove_if_empty(self._keys[:1])
            # Takes away the blank line that `add` put before the entry.
            if original is not None and settings.text.rstrip() == original.text.rstrip():
                settings.text = original.text

    def _pass_home(self, settings: SettingsText) -> None:
        keys = (*self._keys, "env")
        passed = (settings.get(keys, dict) or {}).get("MEMD_HOME")
        home = program.home_to_pass(passed)
        if home is None and passed is not None:
            settings.remove((*keys, "MEMD_HOME"))
            settings.remove_if_empty(keys)
        elif home != passed:
            settings.put((*keys, "MEMD_HOME"), home)


def _arguments(entry: Json) -> list[str]:
    return entry["args"] if isinstance(entry.get("args"), list) else []


def _split_arguments(entry: Json) -> tuple[list[str], list[str]]:
    """Those that start memd, and the user's options after `mcp`."""
    arguments = _arguments(entry)
    if "mcp" not in arguments:
        return [], []
    return arguments[: arguments.index("mcp")], arguments[arguments.index("mcp") + 1 :]


def _starts_this_installation(entry: Json) -> bool:
    words = [str(entry.get("command")), *_split_arguments(entry)[0]]
    return "mcp" in _arguments(entry) and program.is_this_installation(words)
