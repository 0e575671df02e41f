"""The passages that one recall considers, with what Postgres knows of their memories."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

from memd.models.encoder import Floats
from memd.service.filters import CompiledFilter
from memd.service.recall.arrangement import Pair
from memd.service.recall.retriever import Retriever, is_of_live_memories
from memd.store.database import Queries
from memd.text.terms import term_counts

POOL_SIZE = 40
# A long query is matched by its rarest terms.
_MOST_TERMS = 32


class Candidate(NamedTuple):
    """One passage of a memory."""

    id: str
    position: int
    shelf: int
    kind: str
    session: str | None
    subject: str | None
    created_at: datetime
    importance: float
    confidence: float
    strength: float
    start: int
    text: str
    cosine: float | None
    # Whether anything replaces or repeats it, or once did.
    is_paired: bool
    # Each searched term's part in its BM25 score, or None if it has none of them.
    term_scores: list[float] | None

    @property
    def is_turn(self) -> bool:
        return self.kind == "episode" and self.session is not None


@dataclass(frozen=True)
class TermStatistics:
    passages: int
    # How many passages hold each searched term, in the order of Candidate.term_scores.
    holders: list[int]
    # How many of the query's terms no passage holds.
    absent: int


def pairs_around(queries: Queries, ids: Collection[str], wanted: CompiledFilter) -> list[Pair]:
    return [Pair(*row) for row in queries.tuples("pairs_around", ids=list(ids), as_of=wanted.get("as_of"))]


class Search:
    def __init__(
        self,
        queries: Queries,
        retriever: Retriever,
        wanted: CompiledFilter,
        model_id: int,
        keywords: str,
        vector: Floats | None,
    ) -> None:
        self._queries = queries
        self._retriever = retriever
        self._filter = wanted
        self._model_id = model_id
        self._vector = vector
        asked = retriever.keywords(queries, list(term_counts(keywords)))
        # Only live passages are counted, so any other search must also try the terms that they lack.
        held = [term for term in asked.terms if term.held or not is_of_live_memories(wanted)]
        self._keywords = replace(asked, terms=held[:_MOST_TERMS])
        self.statistics = TermStatistics(
            asked.passages, [term.held for term in self._keywords.terms], len(asked.terms) - len(held)
        )

    def best(self, limit: int) -> list[Candidate]:
        """The best passages by meaning and by terms, of at least `limit` memories if there are as many."""
        size = max(POOL_SIZE, limit)
        while True:
            by_vector, by_terms = self._best_ids(self._filter, size)
            candidates = self.describe(passage_ids=by_vector + by_terms)
            # One long memory, or many that have just expired, can fill the pool.
            if size not in (len(by_vector), len(by_terms)) or len({each.id for each in candidates}) >= limit:
                return candidates
            size *= 4

    def best_among(self, narrowing: CompiledFilter) -> list[Candidate]:
        """The best of a part that the query singles out, which may be too far down to be among the best of all."""
        by_vector, by_terms = self._best_ids(self._filter | narrowing, POOL_SIZE // 2)
        return self.describe(passage_ids=by_vector + by_terms)

    def turns_around(self, ids: list[str], reach: int) -> list[list[str]]:
        return self._queries.values("turns_around", ids=ids, reach=reach) if ids else []

    def pairs_around(self, ids: Collection[str]) -> list[Pair]:
        return pairs_around(self._queries, ids, self._filter)

    def describe(self, passage_ids: Collection[int] = (), memories: Collection[str] = ()) -> list[Candidate]:
        """Those of these passages, and of these memories' passages, that pass the filter."""
        if not (passage_ids or memories):
            return []
        rows = self._queries.tuples(
            "describe_passages",
            wanted=self._filter,
            passage_ids=list(passage_ids),
            memories=list(memories),
            model=self._model_id,
            vector=self._vector,
        )
        return [Candidate._make((*row[:-2], self._keywords.term_scores(*row[-2:]))) for row in rows]

    def _best_ids(self, wanted: CompiledFilter, size: int) -> tuple[list[int], list[int]]:
        return self._retriever.best(self._queries, wanted, self._vector, self._keywords, size)
