"""The methods `memory.recall` and `memory.recall_many`: they read the chosen memories, and log the read."""

from typing import Annotated

from memd.records import Json
from memd.service.audit import read_event
from memd.service.caller import Caller
from memd.service.filters import readable_filter
from memd.service.protocol.method import method
from memd.service.protocol.params import doc
from memd.service.recall.pipeline import RecallOptions, Result, find


class Recall(RecallOptions, kw_only=True):
    query: Annotated[str, doc("What to look for, in plain words.")]


@method("memory.recall", access="anyone", resend="always", result="`{memories}`, best first, each with `score`")
def recall(caller: Caller, given: Recall) -> Json:
    """Finds the memories that best match a query. A long memory also has its matching `passage`. A result's
    `repeats` are the memories folded into it, and `maybe_replaced_by` the newer ones put above it."""
    return {"memories": _recall(caller, given.query, given)}


class RecallMany(RecallOptions, kw_only=True):
    queries: Annotated[list[str], doc("Each is recalled with the same options.")]


@method("memory.recall_many", access="anyone", resend="always", result="`{results}`: one `{memories}` for each query")
def recall_many(caller: Caller, given: RecallMany) -> Json:
    """Recalls for several queries."""
    return {"results": [{"memories": _recall(caller, query, given)} for query in given.queries]}


def _recall(caller: Caller, query: str, options: RecallOptions) -> list[Json]:
    wanted = readable_filter(caller, options.filter, options.scope)
    if options.as_of is not None:
        wanted["as_of"] = caller.runtime.clock.read("as_of", options.as_of).isoformat()
    caller.runtime.clock.count_day_of_use(caller.queries)
    chosen = find(caller, query, wanted, options)
    ids = [each.place.id for each in chosen]
    reinforced = ids if options.reinforce and options.as_of is None else []
    asked = read_event("recall", query, scope=options.scope, task=options.task, session=options.session)
    with caller.queries() as queries:
        results = queries.values("read_results", ids=ids, wanted=wanted, reinforced=reinforced, asked=asked)
    # One may have been forgotten since the search.
    by_id = {memory["id"]: memory for memory in results}
    return [_result(by_id[each.place.id], each, options.explain) for each in chosen if each.place.id in by_id]


def _result(memory: Json, result: Result, explain: bool) -> Json:
    ranked, place = result
    memory |= place.marks
    memory["score"] = round(ranked.score, 4)
    if ranked.candidate.text != memory["content"]:
        memory["passage"] = ranked.candidate.text.strip()
    if explain:
        memory["explain"] = {signal: round(part, 4) for signal, part in ranked.parts.items()}
        if why := place.why:
            memory["why"] = why
    return memory
