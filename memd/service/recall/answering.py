"""The recall methods."""

from memd.records import Json
from memd.service import params
from memd.service.audit import read_event
from memd.service.filters import readable_filter
from memd.service.recall.finding import Result, find
from memd.service.runtime import Caller


def recall(caller: Caller, given: params.Recall) -> Json:
    return {"memories": _recall(caller, given.query, given)}


def recall_many(caller: Caller, given: params.RecallMany) -> Json:
    return {"results": [{"memories": _recall(caller, query, given)} for query in given.queries]}


def _recall(caller: Caller, query: str, options: params.RecallOptions) -> list[Json]:
    wanted = readable_filter(caller, options.filter, options.scope)
    if options.as_of is not None:
        wanted["as_of"] = caller.time("as_of", options.as_of).isoformat()
    caller.count_day_of_use()
    chosen = find(caller, query, wanted, options)
    ids = [each.place.id for each in chosen]
    reinforced = ids if options.reinforce and options.as_of is None else []
    asked = read_event("recall", query, scope=options.scope, task=options.task, session=options.session)
    with caller.queries() as queries:
        delivered = queries.values("deliver", ids=ids, wanted=wanted, reinforced=reinforced, asked=asked)
    # One may have been forgotten since the search.
    by_id = {memory["id"]: memory for memory in delivered}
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
