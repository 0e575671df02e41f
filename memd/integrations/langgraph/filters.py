"""LangGraph's rules for filters and namespace patterns, which are not those of memd's filter."""

import operator
from typing import Any

from langgraph.store.base import MatchCondition

_EQUALITIES = {"$eq": operator.eq, "$ne": operator.ne}
_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def passes(value: dict[str, Any], wanted: dict[str, Any]) -> bool:
    return all(_matches(value.get(key), member) for key, member in wanted.items())


def fits(namespace: tuple[str, ...], condition: MatchCondition) -> bool:
    length = len(condition.path)
    if len(namespace) < length:
        return False
    labels = namespace[:length] if condition.match_type == "prefix" else namespace[len(namespace) - length :]
    return all(wanted in ("*", label) for wanted, label in zip(condition.path, labels, strict=True))


def _matches(found: Any, wanted: Any) -> bool:
    if isinstance(wanted, dict):
        if any(key.startswith("$") for key in wanted):
            return all(_compare(found, name, operand) for name, operand in wanted.items())
        return isinstance(found, dict) and passes(found, wanted)
    if isinstance(wanted, list | tuple):
        return isinstance(found, list) and len(found) == len(wanted) and all(map(_matches, found, wanted))
    return bool(found == wanted)


def _compare(found: Any, name: str, operand: Any) -> bool:
    if name in _EQUALITIES:
        return bool(_EQUALITIES[name](found, operand))
    if name not in _ORDERINGS:
        raise ValueError(f"Unsupported operator: {name}. Use one of {', '.join(_EQUALITIES | _ORDERINGS)}.")
    bound = float(operand)
    try:
        return bool(_ORDERINGS[name](float(found), bound))
    except (TypeError, ValueError):
        # One item without a number there must not fail the search for all the others.
        return False
