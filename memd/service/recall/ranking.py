"""Scores and orders the pool, by signals, by reciprocal ranks or with a cross-encoder."""

import math
from collections import defaultdict
from dataclasses import dataclass

from memd.models.reranker import Reranker
from memd.service.recall.candidates import Candidate
from memd.service.recall.pool import Match, Pool
from memd.service.recall.query import Query
from memd.service.recall.signals import conversation_signals, own_signals

RERANK_DEPTH = 15
# The cross-encoder reads English alone.
_LEAST_ASCII_SHARE = 0.8
# The usual constant of reciprocal rank fusion.
_RRF_K = 60


@dataclass
class Ranked:
    match: Match
    # Each signal's part. They add up to the score.
    parts: dict[str, float]

    @property
    def candidate(self) -> Candidate:
        return self.match.candidate

    @property
    def score(self) -> float:
        return max(0, sum(self.parts.values()))


def by_signals(pool: Pool, query: Query) -> list[Ranked]:
    best_in_session: dict[tuple[int, str | None], float] = defaultdict(float)
    for match in pool.matches.values():
        if match.candidate.is_turn:
            session = (match.candidate.shelf, match.candidate.session)
            best_in_session[session] = max(best_in_session[session], match.fit)
    ranking = [Ranked(match, own_signals(match, query)) for match in pool.matches.values()]
    for ranked in ranking:
        if ranked.candidate.is_turn:
            best = best_in_session[ranked.candidate.shelf, ranked.candidate.session]
            ranked.parts |= conversation_signals(ranked.match, pool, best)
    return best_first(ranking)


def by_reciprocal_ranks(pool: Pool) -> list[Ranked]:
    ranking = [Ranked(match, {}) for match in pool.matches.values()]
    for place, ranked in enumerate(sorted(ranking, key=lambda each: -each.match.keywords), 1):
        ranked.parts["keywords"] = (1 - ranked.match.vector_weight) * (ranked.match.keywords > 0) / (_RRF_K + place)
    for place, ranked in enumerate(sorted(ranking, key=lambda each: -each.match.meaning), 1):
        ranked.parts["meaning"] = ranked.match.vector_weight * (ranked.match.meaning > 0) / (_RRF_K + place)
    return best_first(ranking)


def best_first(ranking: list[Ranked]) -> list[Ranked]:
    return sorted(ranking, key=lambda ranked: (-ranked.score, -ranked.candidate.position))


def scale(ranking: list[Ranked], best_score: float) -> None:
    factor = best_score / (ranking[0].score or 1)
    for ranked in ranking:
        ranked.parts = {signal: part * factor for signal, part in ranked.parts.items() if part}


def rerank(reranker: Reranker, query: str, ranking: list[Ranked], pool: Pool) -> list[Ranked]:
    """Has a cross-encoder read the query with each of the best results.

    Its verdict is one more signal, because it knows nothing of dates, subjects or sessions."""
    if sum(map(str.isascii, query)) < _LEAST_ASCII_SHARE * len(query):
        return ranking
    head = ranking[:RERANK_DEPTH]
    passages = []
    for ranked in head:
        before = pool.before(ranked.match)
        passages.append(f"{before.candidate.text} {ranked.candidate.text}" if before else ranked.candidate.text)
    for ranked, logit in zip(head, reranker.logits(query, passages), strict=True):
        # Its logits run from about -11 to 11, and tell most around the middle.
        ranked.parts["rerank"] = 0.6 / (1 + math.exp(-logit / 4))
    return best_first(ranking)
