"""From a query to its ranked results."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from typing import Annotated, Literal, NamedTuple

from memd.service.caller import Caller
from memd.service.filters import CompiledFilter
from memd.service.protocol.params import Count, Filter, Name, Params, Share, Time, doc
from memd.service.recall import ranking
from memd.service.recall.arrangement import Contender, Pair, Place, arrange
from memd.service.recall.candidates import Search
from memd.service.recall.pool import Pool
from memd.service.recall.query import Query, possible_names, without_names
from memd.service.recall.ranking import RERANK_DEPTH, Ranked, rerank
from memd.service.recall.relevance import DEFAULT_FLOOR, relevance
from memd.service.recall.retriever import choose_retriever
from memd.service.recall.signals import REACH, own_signals

_VECTOR_WEIGHT = 0.55
# The turns around this many of the best are fetched too.
_TURNS_TO_WIDEN = 15


class Result(NamedTuple):
    ranked: Ranked
    place: Place


class RecallOptions(Params, kw_only=True):
    scope: Annotated[Name | None, doc("Search this scope and `global`. Without it, every scope.")] = None
    filter: Annotated[Filter | None, doc("Search only these memories.")] = None
    limit: Annotated[Count, doc("The most results.")] = 5
    vector_weight: Annotated[Share | None, doc("From 0, keywords only, to 1, meaning only.")] = None
    min_score: Annotated[Share | None, doc("The lowest score to return. 0 turns the relevance floor off.")] = None
    fusion: Annotated[
        Literal["scores", "rrf"] | None, doc("`rrf` is plain reciprocal rank fusion. The default is a setting.")
    ] = None
    rerank: Annotated[bool | None, doc("Have a cross-encoder reorder the best results. The default is a setting.")] = (
        None
    )
    as_of: Annotated[Time | None, doc("Answer as the store stood then. This reinforces nothing.")] = None
    task: Annotated[Name | None, doc("The task that this is asked in, for the audit trail. It does not filter.")] = None
    session: Annotated[Name | None, doc("Likewise, the conversation.")] = None
    reinforce: Annotated[bool, doc("Count this as a use of the memories returned.")] = True
    explain: Annotated[bool, doc("Add each signal's part in the score, and `why` a result was moved.")] = False


def find(caller: Caller, query: str, wanted: CompiledFilter, options: RecallOptions) -> list[Result]:
    config, model = caller.runtime.config, caller.runtime.serving_model()
    now = datetime.fromisoformat(wanted["as_of"]) if "as_of" in wanted else datetime.now(UTC)
    asked = Query(query, caller.runtime.clock.local(now))
    weight = _VECTOR_WEIGHT if options.vector_weight is None else options.vector_weight
    # To an English model, all Chinese means nearly the same. Then only the terms can be trusted.
    readable = model.calibration.readable_share(query) if weight > 0 else 0
    keywords = query if weight * readable < 1 else ""
    with caller.queries() as queries:
        retriever = choose_retriever(caller, queries, model, wanted)
        names = retriever.possible_subjects(possible_names(query))
        subjects = queries.values("subjects_among", names=names, wanted=wanted) if names else []
    vector = model.embedder.queries([without_names(query, subjects)])[0] if weight > 0 else None
    by_signals = (options.fusion or config.fusion) == "scores"
    is_reranked = config.rerank if options.rerank is None else options.rerank

    with caller.queries() as queries:
        search = Search(queries, retriever, wanted, model.id, keywords, vector)
        pool = Pool(model.calibration, weight, readable, search.best(options.limit))
        if by_signals:
            for period in asked.periods:
                pool.add(search.best_among({"since": period.start.isoformat(), "until": period.end.isoformat()}))
            if unseen := set(subjects) - {match.candidate.subject for match in pool.matches.values()}:
                pool.add(search.best_among({"subject": list(unseen)}))
            _add_neighbouring_turns(search, pool, asked)
        order = partial(ranking.by_signals, query=asked) if by_signals else ranking.by_reciprocal_ranks
        ranked, pairs = _rank_with_pairs(search, pool, order, max(options.limit, RERANK_DEPTH * is_reranked))
    if not ranked:
        return []

    if is_reranked:
        ranking.scale(ranked, 1)
        ranked = rerank(caller.runtime.reranker.get(), query, ranked, pool)
    ranking.scale(ranked, relevance(list(pool.matches.values()), asked, search.statistics))
    floor = DEFAULT_FLOOR if options.min_score is None else options.min_score
    return list(islice((each for each in _arranged(ranked, pairs) if each.place.score >= floor), options.limit))


def _add_neighbouring_turns(search: Search, pool: Pool, asked: Query) -> None:
    found = [match for match in pool.matches.values() if match.candidate.is_turn]
    found.sort(key=lambda match: -sum(own_signals(match, asked).values()))
    runs = search.turns_around([match.candidate.id for match in found[:_TURNS_TO_WIDEN]], REACH)
    for turns in runs:
        pool.link(turns)
    pool.add(search.describe(memories={turn for turns in runs for turn in turns} - pool.matches.keys()))


def _rank_with_pairs(
    search: Search, pool: Pool, order: Callable[[Pool], list[Ranked]], depth: int
) -> tuple[list[Ranked], list[Pair]]:
    """A replacement is recalled with what it replaces, even if it shares no word with the query. Only those of the
    best `depth` facts are fetched, since no other can be shown."""
    pairs: dict[Pair, None] = {}
    followed: set[str] = set()
    ranked = order(pool)
    while True:
        reach = depth + sum(pair.relation == "repeats" for pair in pairs)
        waiting = {each.candidate.id for each in ranked[:reach] if each.candidate.is_paired} - followed
        if not waiting:
            return ranked, list(pairs)
        followed |= waiting
        pairs |= dict.fromkeys(search.pairs_around(waiting))
        if missing := {end for pair in pairs for end in pair[:2]} - pool.matches.keys():
            pool.add(search.describe(memories=missing))
            ranked = order(pool)


def _arranged(ranking: list[Ranked], pairs: list[Pair]) -> Iterator[Result]:
    by_id = {each.candidate.id: each for each in ranking}
    for place in arrange({id: Contender(each.score, each.candidate.created_at) for id, each in by_id.items()}, pairs):
        ranked = by_id[place.id]
        if place.own_score > ranked.score:
            ranked.parts["repeat"] = place.own_score - sum(ranked.parts.values())
        if place.lifted_by and place.score > place.own_score:
            signal = "correction" if place.lifted_by.is_dispute else "likely_correction"
            ranked.parts[signal] = place.score - sum(ranked.parts.values())
        yield Result(ranked, place)
