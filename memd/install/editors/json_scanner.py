"""Finds where each value stands in JSON that may have comments and trailing commas."""

import json
import re
from dataclasses import dataclass, field
from typing import Any, NoReturn

_GAP = re.compile(r"(?:[ \t\r\n]+|//[^\r\n]*|/\*.*?\*/)*", re.DOTALL)
_DECODER = json.JSONDecoder()
_CLOSERS = {"{": "}", "[": "]"}


@dataclass
class Node:
    value: Any
    start: int
    end: int
    items: list["Item"] = field(default_factory=list)


@dataclass
class Item:
    """A member of an object, or an element of an array."""

    key: str | int
    start: int
    node: Node
    comma: int | None


def is_blank(text: str) -> bool:
    return _skip_gap(text, 0) == len(text)


def scan(text: str) -> Node:
    root = _value(text, _skip_gap(text, 0))
    if (end := _skip_gap(text, root.end)) < len(text):
        _expected("the end of the file", text, end)
    return root


def _value(text: str, start: int) -> Node:
    closer = _CLOSERS.get(text[start : start + 1])
    if closer is None:
        value, end = _DECODER.raw_decode(text, start)
        return Node(value, start, end)
    items: list[Item] = []
    at = _skip_gap(text, start + 1)
    while not text.startswith(closer, at):
        if items and items[-1].comma is None:
            _expected(f"',' or '{closer}'", text, at)
        key, value_start = _key(text, at) if closer == "}" else (len(items), at)
        node = _value(text, value_start)
        after = _skip_gap(text, node.end)
        has_comma = text.startswith(",", after)
        items.append(Item(key, at, node, after if has_comma else None))
        at = _skip_gap(text, after + 1) if has_comma else after
    value = {item.key: item.node.value for item in items} if closer == "}" else [item.node.value for item in items]
    return Node(value, start, at + 1, items)


def _key(text: str, start: int) -> tuple[str, int]:
    if not text.startswith('"', start):
        _expected("a name in double quotes", text, start)
    key, end = _DECODER.raw_decode(text, start)
    if not text.startswith(":", colon := _skip_gap(text, end)):
        _expected("':'", text, colon)
    return key, _skip_gap(text, colon + 1)


def _skip_gap(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at


def _expected(what: str, text: str, at: int) -> NoReturn:
    raise json.JSONDecodeError(f"Expecting {what}", text, at)
