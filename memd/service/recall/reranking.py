"""Has a cross-encoder read the query together with each of the best results."""

import math

from memd.models.reranker import Reranker
from memd.service.recall.pool import Pool
from memd.service.recall.ranking import Ranked, best_first

RERANK_DEPTH = 15
# The model reads English alone.
_LEAST_ASCII_SHARE = 0.8


def rerank(reranker: Reranker, query: str, ranking: list[Ranked], pool: Pool) -> list[Ranked]:
    """Its verdict is one more signal, because it knows nothing of dates, subjects or sessions."""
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
