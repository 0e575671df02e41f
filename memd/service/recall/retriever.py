"""The two ways to find the best passages: the index in memory, and a scan of the database where that cannot serve."""

from datetime import datetime
from typing import Protocol, cast

import numpy as np
from numpy.typing import NDArray

from memd.index.keywords import Keywords, Shelf, weigh
from memd.index.passages import LABELS, Narrowing, Passages
from memd.models.encoder import Floats
from memd.records import Json
from memd.service.caller import Caller
from memd.service.filters import CompiledFilter
from memd.service.model_switch.state import Model
from memd.store.database import Queries

# The parts of a filter that the index can apply by itself.
_INDEXED = {"scope", "except_scope", "state", "tags", "since", "until", *LABELS}


class Retriever(Protocol):
    def possible_subjects(self, names: list[str]) -> list[str]:
        """The names, without any that are sure to be no memory's subject."""

    def keywords(self, queries: Queries, terms: list[int]) -> Keywords: ...

    def best(
        self, queries: Queries, wanted: CompiledFilter, vector: Floats | None, keywords: Keywords, size: int
    ) -> tuple[list[int], list[int]]:
        """The ids of the best passages by vector and by terms. They pass the filter, so no filter starves a page."""


def is_of_live_memories(wanted: CompiledFilter) -> bool:
    return wanted["state"] == ["active"] and "as_of" not in wanted


def choose_retriever(caller: Caller, queries: Queries, model: Model, wanted: CompiledFilter) -> Retriever:
    """The index holds only live memories. If it would take long to catch up, it does so in the background."""
    rows = queries.tuples("searched_shelves", scopes=wanted.get("scope"), except_scopes=wanted.get("except_scope", []))
    shelves = [Shelf(*row) for row in rows]
    mirror = caller.runtime.mirrors.for_model(model.id, model.calibration.dimensions)
    if not is_of_live_memories(wanted):
        return Scan(shelves, model.id)
    if mirror.is_far_behind(shelves):
        mirror.catch_up_in_background(caller.queries, shelves)
        return Scan(shelves, model.id)
    mirror.catch_up(queries, shelves)
    positions = None
    if not wanted.keys() <= _INDEXED:
        positions = np.frombuffer(queries.tuples("matching_positions", filter=wanted)[0][0], ">i8")
    return IndexSearch(shelves, mirror.passages, positions)


class IndexSearch:
    def __init__(self, shelves: list[Shelf], passages: Passages, positions: NDArray[np.int64] | None) -> None:
        self._shelves = shelves
        self._passages = passages
        # Of the memories that pass the filter, if it has parts that only Postgres can apply.
        self._positions = positions

    def possible_subjects(self, names: list[str]) -> list[str]:
        return self._passages.labels_among("subject", names)

    def keywords(self, queries: Queries, terms: list[int]) -> Keywords:
        return self._passages.keywords(self._shelves, terms)

    def best(
        self, queries: Queries, wanted: CompiledFilter, vector: Floats | None, keywords: Keywords, size: int
    ) -> tuple[list[int], list[int]]:
        since, until = (
            datetime.fromisoformat(end).timestamp() if end else None
            for end in (wanted.get("since"), wanted.get("until"))
        )
        labels = {name: values for name, values in cast(Json, wanted).items() if name in LABELS}
        narrowing = Narrowing(labels, wanted.get("tags", ()), since=since, until=until, positions=self._positions)
        by_vector = [] if vector is None else self._passages.best_by_vector(self._shelves, narrowing, vector, size)
        return by_vector, self._passages.best_by_terms(self._shelves, narrowing, keywords, size)


class Scan:
    def __init__(self, shelves: list[Shelf], model_id: int) -> None:
        self._shelves = shelves
        self._model_id = model_id

    def possible_subjects(self, names: list[str]) -> list[str]:
        return names

    def keywords(self, queries: Queries, terms: list[int]) -> Keywords:
        held = queries.tuples("count_holders", shelves=[shelf.id for shelf in self._shelves], terms=terms)
        return weigh(self._shelves, dict.fromkeys(terms, 0) | dict(held))

    def best(
        self, queries: Queries, wanted: CompiledFilter, vector: Floats | None, keywords: Keywords, size: int
    ) -> tuple[list[int], list[int]]:
        ((by_vector, by_terms),) = queries.tuples(
            "search_exhaustively",
            filter=wanted,
            size=size,
            terms=[term.id for term in keywords.terms],
            weights=[term.weight for term in keywords.terms],
            mean_length=keywords.mean_length,
            model=self._model_id,
            vector=vector,
        )
        return by_vector, by_terms
