"""Writing and reading the audit trail."""

from collections.abc import Iterable
from typing import Annotated
from uuid import UUID

import msgspec
from msgspec import Meta

from memd.agents import names_of
from memd.errors import InvalidParams
from memd.records import Action, Json
from memd.service.caller import Caller
from memd.service.pauses import closed_scopes
from memd.service.protocol.method import method
from memd.service.protocol.params import Count, Name, Params, Time, doc
from memd.store.database import Queries
from memd.text.terms import term_counts

_REPLAYED = [
    *("recall", "context", "store", "duplicate", "merge", "update", "conflict", "resolve", "feedback"),
    *("forget", "restore"),
]


def read_event(action: str, query: str | None = None, terms: list[int] | None = None, **fields: object) -> Json:
    """`terms` are the query's, if the caller has them already."""
    event = {"action": action, "is_read": True, **fields}
    # The terms let an erasure find the queries that give its memory away.
    return event | {"note": query, "query_terms": terms or list(term_counts(query))} if query else event


def record_read(queries: Queries, action: str, memories: Iterable[Json], **detail: object) -> None:
    ids = list(dict.fromkeys(memory["id"] for memory in memories))
    queries.run("record_event", event=read_event(action, detail=detail), memories=ids)


class Timeframe(Params, kw_only=True):
    agent: Annotated[Name | None, doc("Only what this agent did.")] = None
    since: Annotated[Time | None, doc("From this time.")] = None
    until: Annotated[Time | None, doc("To this time.")] = None


class ListEvents(Timeframe, kw_only=True):
    memory: Annotated[UUID | None, doc("Only events about this memory, even an erased one.")] = None
    action: Annotated[Action | Annotated[list[Action], Meta(min_length=1)] | None, doc("Only these.")] = None
    limit: Annotated[Count, doc("The size of a page.")] = 100
    cursor: Annotated[str | None, doc("From the page before.")] = None


@method(
    "audit.list",
    access="anyone",
    resend="always",
    result="`{events, cursor}`, each `{id, at, agent, action, memories}` and, where they apply, `query`, `reason`, "
    "`scope`, `task`, `session` and `version`",
)
def list_events(caller: Caller, given: ListEvents) -> Json:
    """Lists events, newest first."""
    wanted = _filter(caller, given, ("memory", "agent", "action"))
    if given.cursor is not None:
        if not (given.cursor.isascii() and given.cursor.isdigit() and len(given.cursor) < 19):
            raise InvalidParams("`cursor` must be the cursor that the page before returned.")
        wanted["before"] = given.cursor
    with caller.queries() as queries:
        events = queries.values("list_events", filter=wanted, limit=given.limit + 1)
    page = events[: given.limit]
    return {"events": page, "cursor": str(page[-1]["id"]) if len(events) > len(page) else None}


class ShowEvents(Params, kw_only=True):
    ids: Annotated[list[Annotated[int, Meta(ge=1, le=2**63 - 1)]], doc("The events.")]
    limit: Annotated[Count, doc("The most memories of each.")] = 3


@method("audit.show", access="owner", resend="always", result="`{events}`, newest first")
def show_events(caller: Caller, given: ShowEvents) -> Json:
    """Reads events, each with its first memories as they were then in `shown`. Erased ones are missing."""
    with caller.queries() as queries:
        events = queries.values("show_events", ids=given.ids, limit=given.limit)
        record_read(queries, "replay", (memory for event in events for memory in event["shown"]))
    return {"events": events}


class Replay(Timeframe, kw_only=True):
    task: Annotated[Name | None, doc("This task.")] = None
    session: Annotated[Name | None, doc("This conversation.")] = None
    limit: Annotated[Count, doc("The most steps. `more` says whether there are later ones.")] = 1000


@method("memory.replay", access="anyone", resend="always", result="`{steps, more}`")
def replay(caller: Caller, given: Replay) -> Json:
    """What was recalled, stored and decided, in order. A step is an event, with its memories as they were then in
    `shown`."""
    wanted = _filter(caller, given, ("task", "session", "agent"))
    with caller.queries() as queries:
        found = queries.values("replay_steps", filter=wanted, actions=_REPLAYED, limit=given.limit + 1)
        steps = found[: given.limit]
        for step in steps:
            step["shown"] = [memory for memory in step["shown"] if memory["scope"] not in wanted["except_scope"]]
        record_read(queries, "replay", (memory for step in steps for memory in step["shown"]))
    return {"steps": steps, "more": len(found) > len(steps)}


def _filter(caller: Caller, given: ListEvents | Replay, names: tuple[str, ...]) -> Json:
    values = msgspec.to_builtins(given)
    wanted = {name: values[name] for name in names if values[name] is not None}
    if "agent" in wanted:
        wanted["agent"] = names_of(wanted["agent"])
    for name in ("since", "until"):
        if values[name] is not None:
            wanted[name] = caller.runtime.clock.read(name, values[name]).isoformat()
    return wanted | {"except_scope": closed_scopes(caller)}
