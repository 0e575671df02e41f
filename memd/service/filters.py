"""Turns a caller's filter into the one that the SQL function `matching` takes."""

from collections.abc import Sequence
from typing import Any

import msgspec

from memd.errors import InvalidParams
from memd.records import GLOBAL_SCOPE, Json
from memd.service import params
from memd.service.pausing import closed_scopes
from memd.service.runtime import Caller

_ANY_OF = ("scope", "kind", "agent", "task", "session", "subject", "state")
_ORDERINGS = ("$gt", "$gte", "$lt", "$lte")
_OPERATORS = (*_ORDERINGS, "$in", "$ne")


def compile_filter(caller: Caller, given: params.Filter | None, states: Sequence[str] = ("active",)) -> Json:
    compiled: Json = {"state": list(states)}
    for key, value in msgspec.to_builtins(given or params.Filter()).items():
        if key in _ANY_OF:
            if not value:
                raise InvalidParams(f"`filter.{key}` must not be empty.")
            compiled[key] = [value] if isinstance(value, str) else value
        elif key in ("since", "until"):
            compiled[key] = caller.time(f"filter.{key}", value).isoformat()
        elif key == "metadata":
            comparisons: list[Json] = []
            if contains := _split_metadata(value, [], comparisons):
                compiled["contains"] = contains
            if comparisons:
                compiled["comparisons"] = comparisons
        elif value != []:
            compiled[key] = value
    return compiled


def readable_filter(caller: Caller, given: params.Filter | None, scope: str | None = None) -> Json:
    """The filter for a read, without the scopes that are paused. `scope` means that scope and the global one."""
    wanted = compile_filter(caller, given)
    if closed := closed_scopes(caller, [scope] if scope else wanted.get("scope")):
        wanted["except_scope"] = closed
    if scope:
        scopes = (scope, GLOBAL_SCOPE)
        wanted["scope"] = [each for each in scopes if each in wanted.get("scope", scopes)]
    return wanted


def _split_metadata(wanted: Json, path: list[str], comparisons: list[Json]) -> Json:
    """Move the comparisons into `comparisons`, and return what is left for containment."""
    contains: Json = {}
    for key, value in wanted.items():
        if key.startswith("$"):
            comparisons.append(_comparison(path, key, value))
        elif not (isinstance(value, dict) and value):
            contains[key] = value
        elif rest := _split_metadata(value, [*path, key], comparisons):
            contains[key] = rest
    return contains


def _comparison(path: list[str], operator: str, value: Any) -> Json:
    if operator not in _OPERATORS or not path:
        raise InvalidParams(
            f"`filter.metadata` cannot use `{operator[:20]}` there. Under a key it takes {', '.join(_OPERATORS)}."
        )
    if operator == "$in" and not isinstance(value, list):
        raise InvalidParams("`$in` in `filter.metadata` must be a list.")
    if operator in _ORDERINGS and type(value) not in (int, float, str):
        raise InvalidParams(f"`{operator}` in `filter.metadata` must be a number or a string.")
    return {"path": path, "op": operator, "value": value}
