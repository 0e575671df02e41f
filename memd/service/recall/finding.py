"""From a query to its ranked results."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from itertools import islice

from memd.records import Json
from memd.service import params
from memd.service.recall import ranking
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


def find(caller: Caller, query: str, wanted: Json, options: params.RecallOptions) -> list[Ranked]:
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
        ranked = _rank_with_corrections(search, pool, order, max(options.limit, RERANK_DEPTH * is_reranked))
    if not ranked:
        return []

    if is_reranked:
        ranking.scale(ranked, 1)
        ranked = rerank(caller.runtime.reranker(), query, ranked, pool)
    ranking.scale(ranked, relevance(list(pool.matches.values()), question, search.statistics))
    floor = DEFAULT_FLOOR if options.min_score is None else options.min_score
    return list(islice((each for each in ranking.corrections_first(ranked) if each.score >= floor), options.limit))


def _add_neighbouring_turns(search: Search, pool: Pool, question: Question) -> None:
    found = [match for match in pool.matches.values() if match.candidate.is_turn]
    found.sort(key=lambda match: -sum(own_signals(match, question).values()))
    runs = search.turns_around([match.candidate.id for match in found[:_TURNS_TO_WIDEN]], REACH)
    for turns in runs:
        pool.link(turns)
    pool.add(search.describe(memories={turn for turns in runs for turn in turns} - pool.matches.keys()))


def _rank_with_corrections(
    search: Search, pool: Pool, order: Callable[[Pool], list[Ranked]], depth: int
) -> list[Ranked]:
    """A correction is recalled with what it corrects, even if it shares no word with the query. Only those of the
    best `depth` are fetched, since no other can be shown."""
    asked = set(pool.matches)
    while True:
        ranked = order(pool)
        shown = [each.candidate for each in ranked[:depth]]
        missing = pool.corrections_of(shown) - asked
        if not missing:
            return ranked
        missing.update(search.corrections_of(missing))
        pool.add(search.describe(memories=missing))
        asked |= missing
