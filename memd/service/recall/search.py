"""Finds the candidates for one query."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from memd.models.encoder import Floats
from memd.records import Json
from memd.service.runtime import Model
from memd.store.database import Queries
from memd.text.terms import term_counts

POOL_SIZE = 40
# A long query is matched by its rarest terms.
_MOST_TERMS = 32


@dataclass
class Candidate:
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
    # Each searched term's part in its BM25 score, or None if it has none of them.
    term_scores: list[float] | None
    disputed_by: list[str]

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


class Search:
    def __init__(self, queries: Queries, model: Model, wanted: Json, keywords: str, vector: Floats | None) -> None:
        self._queries = queries
        self._filter = wanted
        (searched,) = queries.rows(
            "weigh_terms",
            scopes=wanted.get("scope"),
            except_scopes=wanted.get("except_scope", []),
            terms=list(term_counts(keywords)),
        )
        # The postings cover live memories alone, so any other search must try the terms that they lack.
        self._is_live = wanted["state"] == ["active"] and "as_of" not in wanted
        held = [term for term in searched["terms"] if term["holders"] or not self._is_live]
        terms = held[:_MOST_TERMS]
        self.statistics = TermStatistics(
            searched["size"], [term["holders"] for term in terms], len(searched["terms"]) - len(held)
        )
        self._params: Json = {
            "shelves": searched["shelves"],
            "mean_length": searched["mean_length"],
            "terms": [term["term"] for term in terms],
            "weights": [float(term["weight"]) for term in terms],
            "model": model.id,
            "vector": vector,
        }

    def best(self, limit: int) -> list[Candidate]:
        """The best passages by meaning and by terms, of at least `limit` memories if there are as many."""
        size = max(POOL_SIZE, limit)
        while True:
            by_vector, by_terms = self._best_chunks(self._filter, size)
            candidates = self.describe(chunks=by_vector + by_terms)
            # One long memory, or many that have just expired, can fill the pool.
            if size not in (len(by_vector), len(by_terms)) or len({each.id for each in candidates}) >= limit:
                return candidates
            size *= 4

    def best_among(self, narrowing: Json) -> list[Candidate]:
        """The best of a part that the query singles out, which may be too far down to be among the best of all."""
        by_vector, by_terms = self._best_chunks(self._filter | narrowing, POOL_SIZE // 2)
        return self.describe(chunks=by_vector + by_terms)

    def turns_around(self, ids: list[str], reach: int) -> list[list[str]]:
        return self._queries.values("turns_around", ids=ids, reach=reach) if ids else []

    def corrections_of(self, ids: Collection[str]) -> list[str]:
        return self._queries.values("corrections_of", ids=list(ids))

    def describe(self, chunks: Collection[int] = (), memories: Collection[str] = ()) -> list[Candidate]:
        """Those of the chunks, and of the memories' chunks, that pass the filter."""
        if not (chunks or memories):
            return []
        rows = self._queries.rows(
            "describe_chunks", wanted=self._filter, chunks=list(chunks), memories=list(memories), **self._params
        )
        return [Candidate(**row) for row in rows]

    def _best_chunks(self, wanted: Json, size: int) -> tuple[list[int], list[int]]:
        if self._is_live and wanted.keys() <= {"scope", "except_scope", "state"}:
            (found,) = self._queries.rows("search_live", size=size, **self._params)
        else:
            (found,) = self._queries.rows("search_filtered", filter=wanted, size=size, **self._params)
        return found["by_vector"], found["by_terms"]
