"""What differs between two texts, or two versions."""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

from memd.records import Json

# Chinese and Japanese have no spaces, so each character stands alone.
_PIECES = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+|\s+|.")
# Matching takes quadratic time, so longer texts are compared by line.
_MOST_PIECES = 2000
_FIELDS = (
    *("state", "scope", "kind", "importance", "confidence", "tags", "pinned", "visibility", "expires_at"),
    *("reasoning", "subject", "task", "session", "metadata"),
)


class Stretch(NamedTuple):
    old: str
    new: str


def compare(old: str, new: str) -> list[Stretch]:
    """Both texts, cut into stretches that are the same in each or differ."""
    before, after = _PIECES.findall(old), _PIECES.findall(new)
    is_long = max(len(before), len(after)) > _MOST_PIECES
    if is_long:
        before, after = old.splitlines(keepends=True), new.splitlines(keepends=True)
    steps = SequenceMatcher(str.isspace, before, after, autojunk=is_long).get_opcodes()
    return [Stretch("".join(before[start:stop]), "".join(after[first:last])) for _, start, stop, first, last in steps]


def changed_fields(old: Json, new: Json) -> list[tuple[str, str, str]]:
    return [
        (name.replace("_", " "), _plain(old[name]), _plain(new[name])) for name in _FIELDS if old[name] != new[name]
    ]


def _plain(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.2g}"
    if isinstance(value, list):
        return ", ".join(value) or "none"
    return "none" if value is None else str(value)
