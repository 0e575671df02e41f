"""Edits TOML, leaving every other byte as it is.

Whole tables are added and removed as text, because tomlkit counts the comments above a table as part of the one
before. Every edit is read back, and refused unless it means what was intended.
"""

import re
import tomllib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from memd.install.settings_text import Keys, SettingsText, nested
from memd.records import Json


class TomlText(SettingsText):
    @staticmethod
    def render(data: Json) -> str:
        return tomlkit.dumps(data).strip()

    def data(self) -> Json:
        return tomllib.loads(self.text)

    def put(self, keys: Keys, value: Any) -> None:
        def edit(table: Any) -> None:
            for depth, key in enumerate(keys, 1):
                if key not in table or depth == len(keys):
                    table[key] = nested(keys[depth:], value)
                    return
                table = table[key]

        self._accept(edit, self._with_table(keys, value))

    def remove(self, keys: Keys) -> None:
        def edit(table: Any) -> None:
            for key in keys[:-1]:
                table = table[key]
            del table[keys[-1]]

        self._accept(edit, self._without_tables(keys))

    def remove_if_empty(self, keys: Keys) -> None:
        """Nothing to do: a table with no heading of its own goes with its last child."""

    def _with_table(self, keys: Keys, value: Any) -> str:
        table = self.render(nested(keys, value)).replace("\n", self.newline)
        if not self.text:
            return table + self.newline
        if self.text.endswith("\n"):
            return self.text + self.newline + table + self.newline
        return self.text + self.newline * 2 + table

    def _without_tables(self, keys: Keys) -> str:
        name = r"[ \t]*\.[ \t]*".join(rf"""["']?{re.escape(str(key))}["']?""" for key in keys)
        heading = rf"(?:\r?\n){{0,2}}^[ \t]*\[[ \t]*{name}[ \t]*[.\]][^\r\n]*"
        # Up to the last line that is neither blank nor a comment.
        body = r"(?:(?:\r?\n[ \t]*(?:#[^\r\n]*)?)*\r?\n[ \t]*[^\s#\[][^\r\n]*)*"
        rest = re.sub(heading + body, "", self.text, flags=re.MULTILINE)
        return rest.lstrip("\r\n") if re.match(heading, self.text) else rest

    def _accept(self, edit: Callable[[Any], None], edited_as_text: str) -> None:
        edit(intended := self.data())
        if _means(edited_as_text, intended):
            self.text = edited_as_text
            return
        with suppress(TOMLKitError):
            edit(document := tomlkit.parse(self.text))
            edited = document.as_string()
            if self.text.count("\n") == self.text.count("\r\n"):
                edited = re.sub(r"\r?\n", self.newline, edited)
            if _means(edited, intended):
                self.text = edited
                return
        raise ValueError("its layout cannot be edited safely")


def _means(text: str, intended: Json) -> bool:
    try:
        return _without_empty_tables(tomllib.loads(text)) == _without_empty_tables(intended)
    except tomllib.TOMLDecodeError:
        return False


def _without_empty_tables(data: Json) -> Json:
    inner = {key: _without_empty_tables(value) if isinstance(value, dict) else value for key, value in data.items()}
    return {key: value for key, value in inner.items() if value != {}}
