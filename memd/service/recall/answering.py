"""The recall methods."""

from memd.records import GLOBAL_SCOPE, Json
from memd.service import params
from memd.service.filters import compile_filter
from memd.service.recall.ranking import Ranked, corrections_first, rank
from memd.service.recall.search import Search
from memd.service.runtime import Caller
from memd.store.database import Queries

_VECTOR_WEIGHT = 0.6


def recall(caller: Caller, given: params.Recall) -> Json:
    return {"memories": _recall(caller, given.query, given)}


def recall_many(caller: Caller, given: params.RecallMany) -> Json:
    return {"results": [{"memories": _recall(caller, query, given)} for query in given.queries]}


def _recall(caller: Caller, query: str, options: params.RecallOptions) -> list[Json]:
    wanted = compile_filter(caller, options.filter)
    if options.scope:
        scopes = (options.scope, GLOBAL_SCOPE)
        wanted["scope"] = [scope for scope in scopes if scope in wanted.get("scope", scopes)]
    model = caller.model()
    caller.count_day_of_use()
    weight = _VECTOR_WEIGHT if options.vector_weight is None else options.vector_weight
    vector = model.embedder.queries([query])[0] if weight > 0 else None
    with caller.queries() as queries:
        search = Search(queries, model, wanted, query if weight < 1 else "", vector)
        candidates = search.best(options.limit)
        asked = {candidate.id for candidate in candidates}
        while corrections := {newer for candidate in candidates for newer in candidate.disputed_by} - asked:
            candidates += search.describe(memories=list(corrections))
            asked |= corrections
        ranking = corrections_first(rank(candidates, model.calibration, weight))
        chosen = [ranked for ranked in ranking if ranked.score >= (options.min_score or 0)][: options.limit]
        return _deliver(queries, chosen, wanted, options)


def _deliver(queries: Queries, chosen: list[Ranked], wanted: Json, options: params.RecallOptions) -> list[Json]:
    ids = [ranked.candidate.id for ranked in chosen]
    found = queries.values("deliver", ids=ids, wanted=wanted, reinforce=options.reinforce)
    by_id = {memory["id"]: memory for memory in found}
    memories = []
    for ranked in chosen:
        # It may have been forgotten since the search.
        if memory := by_id.get(ranked.candidate.id):
            memory["score"] = round(ranked.score, 4)
            passage = memory["content"][ranked.candidate.start : ranked.candidate.stop]
            if passage != memory["content"]:
                memory["passage"] = passage.strip()
            if options.explain:
                memory["explain"] = {signal: round(part, 4) for signal, part in ranked.parts.items()}
            memories.append(memory)
    return memories
