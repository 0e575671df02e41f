"""Edits TOML with tomlkit. Every edit is read back, and refused unless it means what was intended."""

from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.container import Container
from tomlkit.items import InlineTable, Table, Whitespace

from memd.install.editors.settings_text import Keys, SettingsText, nested
from memd.records import Json


class TomlText(SettingsText):
    @staticmethod
    def render(data: Json) -> str:
        return tomlkit.dumps(data).strip()

    def data(self) -> Json:
        return tomlkit.parse(self.text).unwrap()

    def put(self, keys: Keys, value: Any) -> None:
        document, intended = tomlkit.parse(self.text), self.data()
        _set(intended, keys, value)
        if _needs_new_table(document, keys, value):
            # At the end, because tomlkit would put it between a later table and the comment above that.
            gap = "\n" * (0 if not self.text else 1 if self.text.endswith("\n") else 2)
            self._accept(self.text + (gap + tomlkit.dumps(nested(keys, value))).replace("\n", self.newline), intended)
        else:
            _set(document, keys, value)
            self._accept(document.as_string(), intended)

    def remove(self, keys: Keys) -> None:
        document, intended = tomlkit.parse(self.text), self.data()
        del _table_at(intended, keys[:-1])[keys[-1]]
        _blank_tables(document, keys)
        # What is left was written inline or with dotted keys.
        document = tomlkit.parse(document.as_string())
        with suppress(KeyError):
            del _table_at(document, keys[:-1])[keys[-1]]
        self._accept(document.as_string(), intended)

    def remove_if_empty(self, keys: Keys) -> None:
        """Nothing to do: a table with no heading of its own goes with its last child."""

    def _accept(self, edited: str, intended: Json) -> None:
        if self.newline == "\r\n" and self.text.count("\n") == self.text.count("\r\n"):
            edited = edited.replace("\r\n", "\n").replace("\n", "\r\n")
        if _without_empty_tables(TomlText(edited).data()) != _without_empty_tables(intended):
            raise ValueError("its layout cannot be edited safely")
        self.text = edited


def _table_at(table: Any, keys: Keys) -> Any:
    for key in keys:
        table = table[key]
    return table


def _set(table: Any, keys: Keys, value: Any) -> None:
    if len(keys) > 1 and keys[0] in table:
        _set(table[keys[0]], keys[1:], value)
    else:
        table[keys[0]] = nested(keys[1:], value)


def _needs_new_table(table: Any, keys: Keys, value: Any) -> bool:
    if isinstance(table, InlineTable) or not keys:
        return False
    if keys[0] in table:
        return _needs_new_table(table[keys[0]], keys[1:], value)
    return len(keys) > 1 or isinstance(value, dict)


def _blank_tables(container: Container, keys: Keys) -> None:
    """Take out the tables that have these keys as a heading.

    tomlkit counts the comments above a heading as the end of the table before, so `del` would lose them.
    """
    for place, (key, item) in enumerate(container.body):
        if key and key.key == keys[0] and isinstance(item, Table) and not key.is_dotted():
            if len(keys) > 1:
                _blank_tables(item.value, keys[1:])
            else:
                container.body[place] = None, Whitespace(_closing_comments(item), fixed=True)


def _closing_comments(table: Table) -> str:
    text = ""
    for key, item in reversed(table.value.body):
        if key:
            text = _closing_comments(item) + text if isinstance(item, Table) else text
            break
        text = item.as_string() + text
    return text.lstrip("\r\n")


def _without_empty_tables(data: Json) -> Json:
    inner = {key: _without_empty_tables(value) if isinstance(value, dict) else value for key, value in data.items()}
    return {key: value for key, value in inner.items() if value != {}}
