"""A memory's versions, and going back to one."""

from memd.errors import InvalidParams, NotFound
from memd.records import Json
from memd.service import params
from memd.service.audit import record_read
from memd.service.forgetting import visible_ids
from memd.service.pausing import check_open, closed_scopes
from memd.service.reading import fetch
from memd.service.runtime import Caller
from memd.service.write.prepare import as_bytea, fingerprint
from memd.service.write.update import change

_LATEST_READS = 1000
# Visibility stays as it is, so that going back never shows a memory to more readers.
_RESTORED = {"content", *params.Fields.__struct_fields__} - {"visibility", "sensitive"}


def history(caller: Caller, given: params.History) -> Json:
    closed = closed_scopes(caller)
    with caller.queries() as queries:
        memory = check_open(fetch(queries, given.id), closed)
        parts = {
            "versions": queries.values("versions_of", id=given.id),
            "events": queries.values("events_of", id=given.id, reads=_LATEST_READS),
        }
        record_read(queries, "history", [memory])
    users = {event["version"]: event["user"] for event in parts["events"] if {"version", "user"} <= event.keys()}
    for version in parts["versions"]:
        if version["version"] in users:
            version["actor_user"] = users[version["version"]]
    return {name: [each for each in part if each.get("scope") not in closed] for name, part in parts.items()}


def restore(caller: Caller, given: params.Restore) -> Json:
    if given.version is not None and len(given.ids) != 1:
        raise InvalidParams("With `version`, `ids` must name one memory.")
    with caller.queries() as queries:
        ids = visible_ids(queries, given.ids)
    changed = given.version is not None and _restore_version(caller, given)
    with caller.queries() as queries:
        restored = queries.values("restore_memories", ids=ids, reason=given.reason)
    restored = ids if changed else restored
    return {"count": len(restored), "ids": restored}


def _restore_version(caller: Caller, given: params.Restore) -> bool:
    (memory_id,) = given.ids
    with caller.queries() as queries:
        before = fetch(queries, memory_id)["version"]
        rows = queries.rows("get_version", id=memory_id, version=given.version)
    if not rows:
        raise NotFound(f"Memory {memory_id} has no version {given.version}. See its versions with memory.history.")
    fields = {name: value for name, value in rows[0]["memory"].items() if name in _RESTORED}
    fields |= {"fingerprint": fingerprint(fields["content"]), "sensitive": as_bytea(rows[0]["sensitive"])}
    reason = given.reason or f"Back to version {given.version}"
    return bool(change(caller, memory_id, fields, action="restore", reason=reason)["version"] != before)
