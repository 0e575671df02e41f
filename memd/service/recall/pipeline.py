"""From a query to its ranked results. `Search.run` has the steps in order."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from typing import Annotated, Literal, NamedTuple, get_args

import numpy as np

from memd.index.column import Rows
from memd.index.pairs import Pair, Pairs, positions_in
from memd.models.encoder import Floats
from memd.records import Kind
from memd.service.caller import Caller
from memd.service.filters import CompiledFilter
from memd.service.protocol.params import Count, Filter, Name, Params, Share, Time, doc
from memd.service.recall import ranking
from memd.service.recall.arrangement import Contender, Place, arrange
from memd.service.recall.pool import Pool, Weighing
from memd.service.recall.query import Query, possible_names, without_names
from memd.service.recall.ranking import DEFAULT_FLOOR, Signals, as_total, totals
from memd.service.recall.retriever import REACH, Part, Retriever
from memd.text.terms import may_be_english

# This many of the best by meaning, and as many by terms.
_POOL_SIZE = 40
# The turns around this many of the best join the pool.
_TURNS_TO_WIDEN = 30
_RERANK_DEPTH = 15
NOTES = [kind for kind in get_args(Kind) if kind != "episode"]


class RecallOptions(Params, kw_only=True):
    scope: Annotated[Name | None, doc("Search this scope's project and `global`. Without it, every scope.")] = None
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

    @property
    def floor(self) -> float:
        return DEFAULT_FLOOR if self.min_score is None else self.min_score


class Result(NamedTuple):
    place: Place
    # Each signal's part. They add up to `place.score`, which is a total and not yet a score.
    parts: dict[str, float]
    # Of the passage that matched, in the content.
    span: slice
    # Its place in the pool, or that of the memory that it was lifted to.
    matched_at: int


class Search:
    """One query. It can be run again with another retriever, without being embedded again."""

    def __init__(self, caller: Caller, text: str, wanted: CompiledFilter, options: RecallOptions) -> None:
        runtime = caller.runtime
        self.model = runtime.serving_model()
        self._caller = caller
        self._wanted = wanted
        self._options = options
        now = datetime.fromisoformat(wanted["as_of"]) if "as_of" in wanted else datetime.now(UTC)
        self.query = Query(text, runtime.clock.local(now))
        self._is_by_signals = (options.fusion or runtime.config.fusion) == "scores"
        wants_reranking = runtime.config.rerank if options.rerank is None else options.rerank
        self._is_reranked = wants_reranking and may_be_english(text)
        # A call that asks for it fails without it, but the setting must not stop all recall.
        if self._is_reranked and options.rerank is None:
            self._is_reranked = runtime.reranker.can_be_had()
        # To an English model, all Chinese means nearly the same. Then only the terms can be trusted.
        readable = 0 if options.vector_weight == 0 else self.model.calibration.readable_share(text)
        self._weighing = Weighing(self.model.calibration, options.vector_weight, readable)
        self._vectors: dict[str, Floats] = {}

    def run(self, retriever: Retriever) -> list[Result]:
        return self.run_with_pool(retriever)[0]

    def run_with_pool(self, retriever: Retriever) -> tuple[list[Result], Pool]:
        query, options = self.query, self._options
        subjects = retriever.subjects_among(possible_names(query.text))
        vector = self._embed(without_names(query.text, subjects))
        terms = [] if options.vector_weight == 1 and self._weighing.readable == 1 else query.terms
        parts = self._parts(subjects)
        searchable = retriever.open(query, terms, vector, parts)
        pool = Pool(searchable, query, vector, self._weighing, parts)
        if not len(pool):
            return [], pool
        score: Callable[[Pool], Signals] = ranking.by_reciprocal_ranks
        if self._is_by_signals:
            score = partial(ranking.by_signals, query=query)
            if pool.has_conversations:
                best = _best_first(pool, ranking.own_signals(pool, query))
                pool.add_turns_around(best[pool.fields.conversation[best] != 0][:_TURNS_TO_WIDEN])
        depth = max(options.limit, _RERANK_DEPTH * self._is_reranked)
        signals, order, pairs = _score_with_pairs(pool, searchable.pairs, score, depth)
        if self._is_reranked:
            self._rerank(pool, signals, order[:_RERANK_DEPTH].tolist())
            ranking.keep_turns_in_their_place(pool, signals)
            order = _best_first(pool, signals)
        return _arranged(pool, signals, order.tolist(), pairs, options), pool

    def _embed(self, text: str) -> Floats | None:
        if self._options.vector_weight == 0:
            return None
        if text not in self._vectors:
            self._vectors[text] = self.model.embedder.queries([text])[0]
        return self._vectors[text]

    def _parts(self, subjects: list[str]) -> list[Part]:
        """What the query singles out may be too far down to be among the best of all, so it is searched apart."""
        parts = [Part({}, max(_POOL_SIZE, 2 * self._options.limit))]
        if self._is_by_signals:
            size = max(_POOL_SIZE // 2, self._options.limit)
            for start, end in self.query.periods:
                parts.append(
                    Part({"since": start.isoformat(), "until": end.isoformat()}, size, self.query.names_only_time)
                )
            parts += [Part({"subject": subjects}, size)] if subjects else []
            parts += [Part({"kind": NOTES}, _POOL_SIZE, is_against_turns=True)] if "kind" not in self._wanted else []
        return parts

    def _rerank(self, pool: Pool, signals: Signals, head: list[int]) -> None:
        """Has the cross-encoder read the query with each of the best passages, and with the turn before it."""
        before = pool.neighbours()[head, REACH - 1].tolist()
        read = list({*head, *before} - {-1})
        with self._caller.queries() as queries:
            texts = dict(
                queries.tuples(
                    "passage_texts",
                    ids=[pool.id_at(place) for place in read],
                    starts=pool.fields.start[read].tolist(),
                    stops=pool.fields.stop[read].tolist(),
                    wanted=self._wanted,
                )
            )
        passages = [
            " ".join(texts.get(pool.id_at(place), "") for place in places if place >= 0)
            for places in zip(before, head, strict=True)
        ]
        logits = self._caller.runtime.reranker.get().logits(self.query.text, passages)
        signals["rerank"] = ranking.by_cross_encoder(len(pool), head, logits)


def _best_first(pool: Pool, signals: Signals) -> Rows:
    """Places in the pool. Of equals, the latest comes first."""
    return np.lexsort((pool.fields.position, pool.fields.created_at, totals(signals)))[::-1]


def _score_with_pairs(
    pool: Pool, known: Pairs, score: Callable[[Pool], Signals], depth: int
) -> tuple[Signals, Rows, list[Pair]]:
    """A replacement is recalled with what it replaces, even if it shares no word with the query. Only those of the
    best `depth` facts are added to the pool, since no other can be shown."""
    while True:
        signals = score(pool)
        ranking.keep_turns_in_their_place(pool, signals)
        order = _best_first(pool, signals)
        pairs = known.around(pool.fields.position[order].tolist(), depth)
        if not pool.add(positions_in(pairs)):
            return signals, order, pairs


def _arranged(
    pool: Pool, signals: Signals, order: list[int], pairs: list[Pair], options: RecallOptions
) -> list[Result]:
    limit, least = options.limit, as_total(options.floor)
    ids = {
        end: id for pair in pairs for end, id in ((pair.older_position, pair.older), (pair.newer_position, pair.newer))
    }
    positions = pool.fields.position.tolist()
    # Each of the others takes a place of its own, so no more of them can be shown.
    ids |= {positions[at]: pool.id_at(at) for at in islice((at for at in order if positions[at] not in ids), limit)}
    places = {ids[positions[at]]: at for at in order if positions[at] in ids}
    total, created_at = np.maximum(0, totals(signals)).tolist(), pool.fields.created_at.tolist()
    arranged = arrange({id: Contender(total[at], created_at[at]) for id, at in places.items()}, pairs)
    results = []
    for place in islice((each for each in arranged if each.score >= least), limit):
        at = places[place.id]
        parts = {name: value for name, part in signals.items() if (value := part.item(at))}
        if place.own_score > total[at]:
            parts["repeat"] = place.own_score - sum(parts.values())
        if place.lifted_by and place.score != place.own_score:
            parts["correction" if place.lifted_by.is_dispute else "likely_correction"] = place.score - sum(
                parts.values()
            )
        span = slice(pool.fields.start.item(at), pool.fields.stop.item(at))
        results.append(Result(place, parts, span, places[place.lifted_to or place.id]))
    return results
