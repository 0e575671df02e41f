"""Writing and reading the audit trail."""

from collections.abc import Iterable

import msgspec

from memd.errors import InvalidParams
from memd.records import Json
from memd.service import params
from memd.service.pausing import closed_scopes
from memd.service.runtime import Caller
from memd.store.database import Queries
from memd.text.terms import term_counts

_REPLAYED = [
    *("recall", "context", "store", "duplicate", "merge", "update", "conflict", "resolve", "feedback"),
    *("forget", "restore"),
]


def read_event(action: str, query: str | None = None, **fields: object) -> Json:
    event = {"action": action, "is_read": True, **fields}
    # The terms let an erasure find the queries that give its memory away.
    return event | {"note": query, "query_terms": list(term_counts(query))} if query else event


def record_read(queries: Queries, action: str, memories: Iterable[Json], **detail: object) -> None:
    ids = list(dict.fromkeys(memory["id"] for memory in memories))
    queries.run("record_event", event=read_event(action, detail=detail), memories=ids)


def list_events(caller: Caller, given: params.ListEvents) -> Json:
    wanted = _filter(caller, given, ("memory", "agent", "action"))
    if given.cursor is not None:
        if not (given.cursor.isascii() and given.cursor.isdigit() and len(given.cursor) < 19):
            raise InvalidParams("`cursor` must be the cursor that the page before returned.")
        wanted["before"] = given.cursor
    with caller.queries() as queries:
        events = queries.values("list_events", filter=wanted, limit=given.limit + 1)
    page = events[: given.limit]
    return {"events": page, "cursor": str(page[-1]["id"]) if len(events) > len(page) else None}


def replay(caller: Caller, given: params.Replay) -> Json:
    wanted = _filter(caller, given, ("task", "session", "agent"))
    with caller.queries() as queries:
        found = queries.values("replay_steps", filter=wanted, actions=_REPLAYED, limit=given.limit + 1)
        steps = found[: given.limit]
        for step in steps:
            step["shown"] = [memory for memory in step["shown"] if memory["scope"] not in wanted["except_scope"]]
        record_read(queries, "replay", (memory for step in steps for memory in step["shown"]))
    return {"steps": steps, "more": len(found) > len(steps)}


def _filter(caller: Caller, given: params.ListEvents | params.Replay, names: tuple[str, ...]) -> Json:
    values = msgspec.to_builtins(given)
    wanted = {name: values[name] for name in names if values[name] is not None}
    for name in ("since", "until"):
        if values[name] is not None:
            wanted[name] = caller.time(name, values[name]).isoformat()
    return wanted | {"except_scope": closed_scopes(caller)}
