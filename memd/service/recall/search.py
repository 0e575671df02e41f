"""Finds the candidates for one query."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from memd.models.encoder import Floats
from memd.records import Json
from memd.service.runtime import Model
from memd.store.database import Queries
from memd.text.terms import term_counts

_POOL_SIZE = 50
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
    start: int
    stop: int
    length: int
    cosine: float | None
    term_scores: list[float] | None
    disputed_by: list[str]


class Search:
    def __init__(self, queries: Queries, model: Model, wanted: Json, keywords: str, vector: Floats | None) -> None:
        self._queries = queries
        self._filter = wanted
        (searched,) = queries.rows("weigh_terms", scopes=wanted.get("scope"), terms=list(term_counts(keywords)))
        # The postings cover live memories alone, so any other search must try the terms that they lack.
        is_live = wanted["state"] == ["active"] and "as_of" not in wanted
        terms = [term for term in searched["terms"] if term["holders"] or not is_live][:_MOST_TERMS]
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
        size = max(_POOL_SIZE, 2 * limit)
        while True:
            if self._filter.keys() <= {"scope", "state"} and self._filter["state"] == ["active"]:
                (found,) = self._queries.rows("search_live", size=size, **self._params)
            else:
                (found,) = self._queries.rows("search_filtered", filter=self._filter, size=size, **self._params)
            candidates = self.describe(chunks=found["by_vector"] + found["by_terms"])
            # One long memory, or many that have just expired, can fill the pool.
            is_full = size in (len(found["by_vector"]), len(found["by_terms"]))
            if not is_full or len({candidate.id for candidate in candidates}) >= limit:
                return candidates
            size *= 4

    def describe(self, chunks: Sequence[int] = (), memories: Sequence[str] = ()) -> list[Candidate]:
        rows = self._queries.rows(
            "describe_chunks",
            wanted=self._filter,
            chunks=list(chunks),
            memories=list(memories),
            **self._params,
        )
        return [Candidate(**row) for row in rows]
