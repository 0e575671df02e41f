"""Listing, settling and counting conflicts."""

from collections import Counter
from collections.abc import Sequence
from typing import get_args
from uuid import UUID

from memd.errors import InvalidParams
from memd.records import Decision, Json
from memd.service import params
from memd.service.audit import record_read
from memd.service.pausing import closed_scopes
from memd.service.runtime import Caller


def list_conflicts(caller: Caller, given: params.ListConflicts) -> Json:
    closed = closed_scopes(caller, [given.scope] if given.scope else None)
    with caller.queries() as queries:
        found = queries.values(
            "list_conflicts",
            scope=given.scope,
            closed=closed,
            state=given.state,
            min_confidence=given.min_confidence,
            limit=given.limit,
        )
        if found:
            record_read(queries, "conflicts", (conflict[side] for conflict in found for side in ("old", "new")))
    return {"conflicts": found}


def resolve(caller: Caller, given: params.Resolve) -> Json:
    return _change(caller, given, "resolve_conflicts", decision=given.decision, rationale=given.rationale)


def reopen(caller: Caller, given: params.Reopen) -> Json:
    return _change(caller, given, "reopen_conflicts", reason=given.reason)


def _change(caller: Caller, given: params.ChosenConflicts, query: str, **rest: str | None) -> Json:
    if (given.id is None) == (given.ids is None):
        raise InvalidParams("Give `id` or `ids`, and not both.")
    ids: Sequence[UUID | None] = list(dict.fromkeys(given.ids)) if given.ids else [given.id]
    with caller.queries() as queries, queries.transaction():
        queries.run(query, ids=ids, **rest)
        changed = queries.values("get_conflicts", ids=ids)
    return {"conflicts": changed} if given.ids else {"conflict": changed[0]}


def recheck(caller: Caller, given: params.Recheck) -> Json:
    caller.require_owner("have the store judged again")
    with caller.queries() as queries:
        count = queries.run("mark_unchecked", scope=given.scope).rowcount
    caller.runtime.changes.announce()
    return {"count": count}


def report(caller: Caller, given: params.Report) -> Json:
    closed_scopes(caller)
    since = caller.time("since", given.since) if given.since is not None else None
    with caller.queries() as queries:
        rows = queries.rows("count_conflicts", since=since)
    states: Counter[str] = Counter()
    by_decision = dict.fromkeys(get_args(Decision), 0)
    by_agent: dict[str, dict[str, int]] = {}
    for row in rows:
        states[row["state"]] += row["count"]
        if decision := row["decision"]:
            by_decision[decision] += row["count"]
            by_agent.setdefault(row["resolved_by"], dict.fromkeys(by_decision, 0))[decision] += row["count"]
    totals = {state: states[state] for state in ("pending", "resolved", "obsolete")}
    return {**totals, "by_decision": by_decision, "by_agent": by_agent}
