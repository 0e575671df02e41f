"""Which calls may be sent again when the connection broke before their answer came."""

from memd.records import RECORD_KINDS, Json

_HARMLESS_TWICE = frozenset(
    {
        "hello",
        "status",
        "daemon.ready",
        "id.complete",
        "memory.capture",
        "memory.context",
        "memory.facets",
        "memory.get",
        "memory.history",
        "memory.import",
        "memory.links",
        "memory.replay",
        "memory.usage",
        "decay.list",
        "audit.list",
        "model.list",
        "memory.list",
        "memory.recall",
        "memory.recall_many",
        "conflict.list",
        "conflict.report",
    }
)
LOST_ANSWER = "The daemon went away before it answered, so the call may or may not have taken effect."


def can_repeat(method: str, params: Json) -> bool:
    if method == "memory.store":
        return _is_recognised_again(params)
    if method == "memory.store_many":
        return all(isinstance(item, dict) and _is_recognised_again(item) for item in params.get("items", ()))
    return method in _HARMLESS_TWICE


def _is_recognised_again(memory: Json) -> bool:
    if memory.get("id"):
        return True
    return bool(memory.get("dedup", True) and (memory.get("kind") not in RECORD_KINDS or memory.get("created_at")))
