"""From a query to its ranked results."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from typing import NamedTuple

from memd.records import Json
from memd.service import params
from memd.service.recall import ranking
from memd.service.recall.arrangement import Contender, Pair, Place, arrange
from memd.service.recall.extent import Extent
from memd.service.recall.pool import Pool
from memd.service.recall.question import Question, possible_names, without_names
from memd.service.recall.ranking import Ranked
from memd.service.recall.relevance import DEFAULT_FLOOR, relevance
from memd.service.recall.reranking import RERANK_DEPTH, rerank
from memd.service.recall.search import Search
from memd.service.recall.signals import REACH, own_signals
from memd.service.runtime import Caller

_VECTOR_WEIGHT = 0.55
# The turns around this many of the best are fetched too.
_TURNS_TO_WIDEN = 15


class Result(NamedTuple):
    ranked: Ranked
    place: Place


def find(caller: Caller, query: str, wanted: Json, options: params.RecallOptions) -> list[Result]:
    config, model = caller.runtime.config, caller.model()
    now = datetime.fromisoformat(wanted["as_of"]) if "as_of" in wanted else datetime.now(UTC)
    question = Question(query, caller.local(now))
    weight = _VECTOR_WEIGHT if options.vector_weight is None else options.vector_weight
    # To an English model, all Chinese means nearly the same. Then only the terms can be trusted.
    readable = model.calibration.readable_share(query) if weight > 0 else 0
    keywords = query if weight * readable < 1 else ""
    with caller.queries() as queries:
        searched = Extent(caller, queries, caller.copy(model), wanted)
        subjects = searched.subjects_among(queries, possible_names(query))
    vector = model.embedder.queries([without_names(query, subjects)])[0] if weight > 0 else None
    by_signals = (options.fusion or config.fusion) == "scores"
    is_reranked = config.rerank if options.rerank is None else options.rerank

    with caller.queries() as queries:
        search = Search(queries, searched, keywords, vector)
        pool = Pool(model.calibration, weight, readable, search.best(options.limit))
        if by_signals:
            for period in question.periods:
                pool.add(search.best_among({"since": period.start.isoformat(), "until": period.end.isoformat()}))
            if unseen := set(subjects) - {match.candidate.subject for match in pool.matches.values()}:
                pool.add(search.best_among({"subject": list(unseen)}))
            _add_neighbouring_turns(search, pool, question)
        order = partial(ranking.by_signals, question=question) if by_signals else ranking.by_reciprocal_ranks
        ranked, pairs = _rank_with_pairs(search, pool, order, max(options.limit, RERANK_DEPTH * is_reranked))
    if not ranked:
        return []

    if is_reranked:
        ranking.scale(ranked, 1)
        ranked = rerank(caller.runtime.reranker(), query, ranked, pool)
    ranking.scale(ranked, relevance(list(pool.matches.values()), question, search.statistics))
    floor = DEFAULT_FLOOR if options.min_score is None else options.min_score
    return list(islice((each for each in _arranged(ranked, pairs) if each.place.score >= floor), options.limit))


def _add_neighbouring_turns(search: Search, pool: Pool, question: Question) -> None:
    found = [match for match in pool.matches.values() if match.candidate.is_turn]
    found.sort(key=lambda match: -sum(own_signals(match, question).values()))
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
