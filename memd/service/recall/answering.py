"""The recall methods."""

from memd.records import GLOBAL_SCOPE, Json
from memd.service import params
from memd.service.filters import compile_filter
from memd.service.recall.finding import find
from memd.service.recall.ranking import Ranked
from memd.service.runtime import Caller


def recall(caller: Caller, given: params.Recall) -> Json:
    return {"memories": _recall(caller, given.query, given)}


def recall_many(caller: Caller, given: params.RecallMany) -> Json:
    return {"results": [{"memories": _recall(caller, query, given)} for query in given.queries]}


def searched(caller: Caller, options: params.RecallOptions) -> Json:
    """The filter for everything that these options search."""
    wanted = compile_filter(caller, options.filter)
    if options.scope:
        scopes = (options.scope, GLOBAL_SCOPE)
        wanted["scope"] = [scope for scope in scopes if scope in wanted.get("scope", scopes)]
    return wanted


def _recall(caller: Caller, query: str, options: params.RecallOptions) -> list[Json]:
    wanted = searched(caller, options)
    caller.count_day_of_use()
    chosen = find(caller, query, wanted, options)
    with caller.queries() as queries:
        ids = [ranked.candidate.id for ranked in chosen]
        delivered = queries.values("deliver", ids=ids, wanted=wanted, reinforce=options.reinforce)
    # One may have been forgotten since the search.
    by_id = {memory["id"]: memory for memory in delivered}
    return [_result(by_id[each.candidate.id], each, options.explain) for each in chosen if each.candidate.id in by_id]


def _result(memory: Json, ranked: Ranked, explain: bool) -> Json:
    memory["score"] = round(ranked.score, 4)
    if ranked.candidate.text != memory["content"]:
        memory["passage"] = ranked.candidate.text.strip()
    if explain:
        memory["explain"] = {signal: round(part, 4) for signal, part in ranked.parts.items()}
    return memory
