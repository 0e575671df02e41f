"""Edits JSON with comments, leaving every other byte as it is."""

import json
import re
from typing import Any

from memd.install.editors.json_scanner import Item, Node, is_blank, scan
from memd.install.editors.settings_text import Keys, SettingsText, nested
from memd.records import Json

_SPACE = " \t\r\n"
_INDENT = re.compile(r"[ \t]*")
_LINE_END = re.compile(r"[ \t]*[\r\n]")


class JsonText(SettingsText):
    _scanned: tuple[str, Node] | None = None

    @staticmethod
    def render(data: Json) -> str:
        return json.dumps(data, indent=2, ensure_ascii=False)

    def data(self) -> Json:
        value = {} if is_blank(self.text) else self._root().value
        if not isinstance(value, dict):
            raise ValueError("it is not a JSON object")
        return value

    def put(self, keys: Keys, value: Any) -> None:
        if is_blank(self.text):
            self.text += self.newline if self.text and not self.text.endswith("\n") else ""
            self.text += "{}" + self.newline
        node = self._root()
        for depth, key in enumerate(keys):
            if node.value is None:
                value = nested(keys[depth:], value)
                break
            if (item := _find(node, key)) is None:
                return self._append(node, key, nested(keys[depth + 1 :], value))
            node = item.node
        return self._splice(node.start, node.end, json.dumps(value, ensure_ascii=False))

    def remove(self, keys: Keys) -> None:
        # A name may be there twice, and removing the last would bring the first into force.
        while item := _find(parent := self._node(keys[:-1]), keys[-1]):
            self._remove_item(parent, item)
            if _is_hollow(self.text, parent := self._node(keys[:-1])):
                self._splice(parent.start + 1, parent.end - 1, "")
            if isinstance(keys[-1], int):
                break

    def remove_if_empty(self, keys: Keys) -> None:
        if _is_hollow(self.text, self._node(keys)):
            self.remove(keys)

    def _append(self, parent: Node, key: str | int, value: Any) -> None:
        label = "" if isinstance(key, int) else json.dumps(key, ensure_ascii=False) + ": "
        inside = self.text[parent.start + 1 : parent.end - 1]
        # After any comments, which belong to what is there already.
        at = parent.start + 1 + len(inside.rstrip(_SPACE))
        last = parent.items[-1] if parent.items else None
        if last and "\n" not in inside:
            added = " " + label + json.dumps(value, ensure_ascii=False)
        else:
            outer, step = self._indent_at(parent.start), self._indent_step()
            indent = max(outer + step, self._indent_at(last.start) if last else "", key=len)
            lines = (label + json.dumps(value, indent=step, ensure_ascii=False)).split("\n")
            added = "".join(self.newline + indent + line for line in lines)
            if not last and "\n" not in inside:
                added += self.newline + outer
        self._splice(at, at, added + ("," if last and last.comma is not None else ""))
        if last and last.comma is None:
            self._splice(last.node.end, last.node.end, ",")

    def _remove_item(self, parent: Node, item: Item) -> None:
        if item.comma is not None:
            self._splice(item.comma, item.comma + 1, "")
        start = len(self.text[: item.start].rstrip(_SPACE))
        # What follows on the item's line must not slide up into a // comment.
        if "\n" in self.text[start : item.start] and not _LINE_END.match(self.text, item.node.end):
            start = item.start
        self._splice(start, item.node.end, "")
        if item.comma is None and len(parent.items) > 1 and (comma := parent.items[-2].comma) is not None:
            self._splice(comma, comma + 1, "")

    def _root(self) -> Node:
        # Claude Code's file can run to megabytes.
        if self._scanned is None or self._scanned[0] != self.text:
            self._scanned = self.text, scan(self.text)
        return self._scanned[1]

    def _node(self, keys: Keys) -> Node:
        node = self._root()
        for key in keys:
            if (item := _find(node, key)) is None:
                raise ValueError(f"{key} is missing")
            node = item.node
        return node

    def _indent_at(self, at: int) -> str:
        indent = _INDENT.match(self.text, self.text.rfind("\n", 0, at) + 1)
        return indent[0] if indent else ""

    def _indent_step(self) -> str:
        return next(filter(None, (self._indent_at(item.start) for item in self._root().items)), "  ")

    def _splice(self, start: int, end: int, new: str) -> None:
        self.text = self.text[:start] + new + self.text[end:]


def _find(parent: Node, key: str | int) -> Item | None:
    return next((item for item in reversed(parent.items) if item.key == key), None)


def _is_hollow(text: str, node: Node) -> bool:
    return not text[node.start + 1 : node.end - 1].strip(_SPACE)
