"""The methods `memory.recall` and `memory.recall_many`: they read the chosen memories, and log the read."""

from contextlib import suppress
from functools import partial
from typing import Annotated

from memd.index.keywords import Shelf
from memd.records import Json
from memd.service.audit import read_event
from memd.service.caller import Caller
from memd.service.conversations import ListConversations, latest_conversations
from memd.service.filters import CompiledFilter, leave_out_paused_scopes, scoped_filter
from memd.service.protocol.method import method
from memd.service.protocol.params import doc
from memd.service.recall.pipeline import RecallOptions, Result, Search
from memd.service.recall.ranking import as_score
from memd.service.recall.reading import OutOfDate, Read, read_results
from memd.service.recall.retriever import choose_retriever, index_as_last_seen
from memd.text.prompts import asks_for_recap

_WEIGHT_OF_STRENGTH = 0.03
_SCORE_OF_LAST_WORK = 0.75


class Recall(RecallOptions, kw_only=True):
    query: Annotated[str, doc("What to look for, in plain words.")]
    keep_query: Annotated[bool, doc("The owner may give false, which keeps it out of the audit trail.")] = True


@method("memory.recall", access="anyone", resend="always", result="`{memories}`, best first, each with `score`")
def recall(caller: Caller, given: Recall) -> Json:
    """Finds the memories that best match a query. A long memory also has its matching `passage`. A result's
    `repeats` are the memories folded into it, and `maybe_replaced_by` the newer ones put beside it."""
    if not given.keep_query:
        caller.require_owner("keep a query out of the audit trail")
    return {"memories": _recall(caller, given.query, given, given.keep_query)}


class RecallMany(RecallOptions, kw_only=True):
    queries: Annotated[list[str], doc("Each is recalled with the same options.")]


@method("memory.recall_many", access="anyone", resend="always", result="`{results}`: one `{memories}` for each query")
def recall_many(caller: Caller, given: RecallMany) -> Json:
    """Recalls for several queries."""
    return {"results": [{"memories": _recall(caller, query, given)} for query in given.queries]}


def _recall(caller: Caller, query: str, options: RecallOptions, keep_query: bool = True) -> list[Json]:
    """Usually one statement confirms that the index was up to date, checks access, and reads and logs the results."""
    wanted = scoped_filter(caller, options.filter, options.scope)
    if options.as_of is not None:
        wanted["as_of"] = caller.runtime.clock.read("as_of", options.as_of).isoformat()
    kept = query if keep_query else None
    event = partial(read_event, "recall", kept, scope=options.scope, task=options.task, session=options.session)
    if wanted.keys() <= {"state", "scope", "except_tag"} and wanted["state"] == ["active"] and asks_for_recap(query):
        return _last_work(caller, event(), wanted, options)
    search = Search(caller, query, wanted, options)
    caller.runtime.clock.count_day_of_use(caller.queries)

    def read(chosen: list[Result], searched: list[Shelf] | None = None) -> list[Json]:
        ids = [each.place.id for each in chosen]
        reinforced = ids if options.reinforce and options.as_of is None else []
        with caller.queries() as queries:
            found = read_results(queries, ids, wanted, event(search.query.all_terms), reinforced, searched)
        return _shown(chosen, found, options)

    if index := index_as_last_seen(caller, search.model, wanted):
        with suppress(OutOfDate):
            return read(search.run(index), index.shelves)
    leave_out_paused_scopes(caller, wanted, options.scope)
    return read(search.run(choose_retriever(caller, search.model, wanted)))


def _last_work(caller: Caller, asked: Json, wanted: CompiledFilter, options: RecallOptions) -> list[Json]:
    """For "What did we do last session?", whose words would match a note on login sessions. It gets the chief turns of
    the last conversations or, where none was captured, the newest memories."""
    leave_out_paused_scopes(caller, wanted, options.scope)
    latest = ListConversations(scope=options.scope, except_session=options.session, limit=3)
    ids = [id for conversation in latest_conversations(caller, latest) for id in conversation["ids"]]
    with caller.queries() as queries:
        if not ids:
            newest = queries.values("list_memories", filter=wanted, limit=options.limit, created_at=None, position=None)
            ids = [memory["id"] for memory in newest]
        memories = read_results(queries, ids[: options.limit], wanted, asked).memories
    explained = {"explain": {"period": _SCORE_OF_LAST_WORK}} if options.explain else {}
    return [memory | {"score": _SCORE_OF_LAST_WORK} | explained for memory in memories]


def _shown(chosen: list[Result], read: Read, options: RecallOptions) -> list[Json]:
    """Strength changes with every recall, so the index does not hold it. It breaks near-ties among the chosen here."""
    by_id = {memory["id"]: memory for memory in read.memories}
    shown = []
    # One may have been forgotten since the search.
    for place, parts, span, _ in (each for each in chosen if each.place.id in by_id):
        weakness = _WEIGHT_OF_STRENGTH * place.score * (1 - read.strengths_before.get(place.lifted_to or place.id, 1))
        total = place.score - weakness
        score = max(options.floor, as_score(total))
        memory: Json = by_id[place.id] | place.marks | {"score": round(score, 4)}
        if (passage := memory["content"][span]) != memory["content"]:
            memory["passage"] = passage.strip()
        if options.explain:
            parts = parts | {"strength": -weakness}
            memory["explain"] = {name: round(part * score / total, 4) for name, part in parts.items() if part and total}
            if why := place.why:
                memory["why"] = why
        shown.append((total, memory))
    return [memory for _, memory in sorted(shown, key=lambda each: -each[0])]
