"""Packs a value into metadata so that it comes back exactly, and picks its text for searching.

Postgres sorts an object's keys and rewrites some floats, such as 1e30 and -0.0. One JSON string would escape that,
but the daemon could then no longer tell a secret by its key, and a redaction could break the JSON.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from langgraph.store.base import get_text_at_path

from memd.errors import InvalidParams
from memd.text.secrets import is_secret_value


def pack(value: Any) -> Any:
    if isinstance(value, Mapping):
        if not all(isinstance(key, str) for key in value):
            raise InvalidParams("The keys inside a value must be strings.")
        return {f"{place}:{key}": pack(member) for place, (key, member) in enumerate(value.items())}
    if isinstance(value, list):
        return [pack(member) for member in value]
    if isinstance(value, float):
        # No packed key lacks a number, so this cannot be taken for the caller's.
        return {"float": repr(float(value))}
    if value is None or isinstance(value, str | int):
        return value
    raise InvalidParams(f"A {type(value).__name__} would not come back as it is. Use only JSON's types in a value.")


def unpack(packed: Any) -> Any:
    if isinstance(packed, list):
        return [unpack(member) for member in packed]
    if not isinstance(packed, dict):
        return packed
    if "float" in packed:
        return float(packed["float"])
    keys = sorted(packed, key=lambda key: int(key.partition(":")[0]))
    return {key.partition(":")[2]: unpack(packed[key]) for key in keys}


def searchable_text(value: Mapping[str, Any], paths: list[str]) -> str:
    value = _without_credentials(value)
    texts = (_lines(value) if path == "$" else get_text_at_path(value, path) for path in paths)
    return "\n".join(text for found in texts for text in found).strip()


def _lines(value: Any, key: str = "") -> Iterator[str]:
    """Not JSON, whose escapes would glue letters onto words."""
    if isinstance(value, Mapping):
        for inner, member in value.items():
            yield from _lines(member, inner)
    elif isinstance(value, list):
        for member in value:
            yield from _lines(member, key)
    elif value is not None:
        yield f"{key}: {value}"


def _without_credentials(value: Any, key: str = "") -> Any:
    """Some secrets are known only by their key, so the daemon would miss them in plain text."""
    if isinstance(value, Mapping):
        return {inner: _without_credentials(member, inner) for inner, member in value.items()}
    if isinstance(value, list):
        return [_without_credentials(member, key) for member in value]
    return None if isinstance(value, str) and is_secret_value(key, value) else value
