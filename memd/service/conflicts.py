"""Listing, settling and counting conflicts."""

from collections import Counter
from typing import get_args

from memd.records import Decision, Json
from memd.service import params
from memd.service.audit import record_read
from memd.service.pausing import closed_scopes
from memd.service.runtime import Caller


def list_conflicts(caller: Caller, given: params.ListConflicts) -> Json:
    closed = closed_scopes(caller, [given.scope] if given.scope else None)
    with caller.queries() as queries:
        found = queries.values("list_conflicts", scope=given.scope, closed=closed, state=given.state, limit=given.limit)
        if found:
            record_read(queries, "conflicts", (conflict[side] for conflict in found for side in ("old", "new")))
    return {"conflicts": found}


def resolve(caller: Caller, given: params.Resolve) -> Json:
    with caller.queries() as queries:
        settled = queries.value("resolve_conflict", id=given.id, decision=given.decision, rationale=given.rationale)
    return {"conflict": settled}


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
