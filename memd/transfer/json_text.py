"""Parses JSON and JSON Lines so that each object knows its line."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

_STRUCTURE = re.compile(r'"(?:[^"\\]++|\\.)*+"|[{}\n]')
_NEXT_VALUE = re.compile(r"[^\s,]")


class NotJson(json.JSONDecodeError):
    """`msg` is whole sentences."""


class Located(dict[str, Any]):
    line = 1


def numbered_values(text: str) -> list[tuple[int, Any]]:
    lines = _opening_lines(text)

    def locate(pairs: list[tuple[str, Any]]) -> Located:
        located = Located(pairs)
        located.line = next(lines)
        return located

    # Python's and pandas's writers put NaN for a missing number.
    decoder = json.JSONDecoder(
        object_pairs_hook=locate, parse_constant=lambda name: None if name == "NaN" else name, parse_float=_number
    )
    values = []
    line, start, end = 1, 0, 0
    while found := _NEXT_VALUE.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            hint = "" if "\n" in text[error.pos :].strip() else " The file may be cut off."
            problem = f"It is not JSON. {error.msg.removesuffix(' at')} at column {error.colno}.{hint}"
            raise NotJson(problem, text, error.pos) from None
        except (RecursionError, ValueError):
            raise NotJson("It is nested too deeply, or a number is too long.", text, start) from None
        values.append((line, value))
    return values


def _number(literal: str) -> float | str:
    return number if math.isfinite(number := float(literal)) else literal


def _opening_lines(text: str) -> Iterator[int]:
    """The line in which each object opens, in the order in which they close, as the decoder finishes them."""
    line = 1
    open_objects = []
    for token in _STRUCTURE.finditer(text):
        if token[0] == "\n":
            line += 1
        elif token[0] == "{":
            open_objects.append(line)
        elif token[0] == "}":
            yield open_objects.pop()
