"""Where a recall searches: the daemon's index, or a small one that a scan of the database fills for this query."""

import time
from collections.abc import Collection, Hashable, Sequence
from copy import copy
from datetime import datetime
from itertools import groupby
from typing import NamedTuple, Protocol, cast

import numpy as np

from memd.index.column import Mask
from memd.index.keywords import Keywords, Shelf, weigh
from memd.index.mirror import Mirror, read_vectors
from memd.index.pairs import MOST_FROM_ONE_MEMORY, MOST_GUESSES, Pair, Pairs
from memd.index.passages import LABELS, Narrowing, Passage, Passages
from memd.index.postings import NO_HOLDERS
from memd.models.encoder import Floats
from memd.records import Json
from memd.service.caller import Caller
from memd.service.filters import CompiledFilter
from memd.service.model_switch.state import Model
from memd.service.recall.query import Query
from memd.store.database import Queries

# How many turns to each side count as a turn's neighbours.
REACH = 2
# A long query is matched by its rarest terms.
_MOST_TERMS = 32
# The parts of a filter that the index can apply by itself.
_INDEXED = {"scope", "except_scope", "state", "tags", "except_tag", "since", "until", *LABELS}


class Part(NamedTuple):
    """Some of the eligible memories, of which the best `size` are candidates."""

    narrowing: CompiledFilter
    size: int
    # Whether those are the most important ones, whatever they say.
    is_by_importance: bool = False
    # Whether it is needed only where the best of all include turns.
    is_against_turns: bool = False


class Searchable(NamedTuple):
    passages: Passages
    pairs: Pairs
    # The rows that pass the filter.
    eligible: Mask
    keywords: Keywords
    # The weight of all that the query asks for, including the terms that no passage holds.
    asked_weight: float


class Retriever(Protocol):
    def only(self, kinds: Sequence[str]) -> "Retriever": ...

    def subjects_among(self, names: list[str]) -> list[str]: ...

    def open(self, query: Query, terms: list[int], vector: Floats | None, parts: Sequence[Part]) -> Searchable:
        """It has at least the best memories of each part, the turns around those, and what they are paired with."""


def choose_retriever(caller: Caller, model: Model, wanted: CompiledFilter) -> Retriever:
    """The index holds only live memories. If it would take long to catch up, it does so in the background."""
    mirror = caller.runtime.mirrors.for_model(model.id, model.calibration.dimensions)
    search = _search_key(caller, wanted)
    with caller.queries() as queries:
        rows = queries.tuples(
            "searched_shelves", scopes=wanted.get("scope"), except_scopes=wanted.get("except_scope", [])
        )
        shelves = [Shelf(*row) for row in rows]
        if not _is_of_live_memories(wanted):
            return Scan(caller, model, shelves, wanted)
        if mirror.is_far_behind(shelves):
            mirror.catch_up_in_background(caller.queries, shelves)
            return Scan(caller, model, shelves, wanted)
        mirror.catch_up(queries, shelves)
        mirror.catch_up_pairs(queries, shelves)
        if "except_scope" not in wanted:
            mirror.remember(search, shelves)
        if wanted.keys() <= _INDEXED:
            return Index(mirror, shelves, narrowing_for(wanted))
        positions = np.frombuffer(queries.tuples("matching_positions", filter=wanted)[0][0], ">i8")
        return Index(mirror, shelves, Narrowing(positions=positions))


def index_as_last_seen(caller: Caller, model: Model, wanted: CompiledFilter) -> "Index | None":
    """Without asking the database. Whoever uses it must have the database confirm its `shelves` afterwards."""
    mirror = caller.runtime.mirrors.for_model(model.id, model.calibration.dimensions)
    shelves = mirror.last_seen(_search_key(caller, wanted))
    is_usable = shelves is not None and _is_of_live_memories(wanted) and wanted.keys() <= _INDEXED
    return Index(mirror, shelves or [], narrowing_for(wanted)) if is_usable else None


def _search_key(caller: Caller, wanted: CompiledFilter) -> Hashable:
    """With the number of changes that the daemon has heard of, since what it saw before one is likely out of date."""
    return caller.agent, tuple(wanted["scope"]) if "scope" in wanted else None, caller.runtime.changes.count


def _is_of_live_memories(wanted: CompiledFilter) -> bool:
    return wanted["state"] == ["active"] and "as_of" not in wanted


def narrowing_for(wanted: CompiledFilter) -> Narrowing:
    since, until = (
        end and datetime.fromisoformat(end).timestamp() for end in (wanted.get("since"), wanted.get("until"))
    )
    labels = {name: cast(Json, wanted)[name] for name in LABELS if name in wanted}
    if "pinned" in labels:
        labels["pinned"] = [labels["pinned"]]
    return Narrowing(
        labels,
        wanted.get("tags", ()),
        wanted.get("except_tag"),
        since=cast(float | None, since),
        until=cast(float | None, until),
        unexpired_at=time.time() if "state" in wanted else None,
    )


def _searched_terms(query: Query, keywords: Keywords, held: Collection[int]) -> tuple[Keywords, float]:
    """The rarest of the terms that are held, and the weight of all that is asked for."""
    asked = sum(weight for term, weight in keywords.weights.items() if term in held or term in query.expected_terms)
    rarest = [(term, weight) for term, weight in keywords.weights.items() if term in held][:_MOST_TERMS]
    return keywords._replace(weights=dict(rarest)), asked


class Index:
    def __init__(self, mirror: Mirror, shelves: list[Shelf], narrowing: Narrowing) -> None:
        self.shelves = shelves
        self._mirror = mirror
        self._on_shelves = mirror.passages.on(shelves)
        self._eligible = mirror.passages.narrowed(self._on_shelves, narrowing)

    def only(self, kinds: Sequence[str]) -> "Index":
        narrower = copy(self)
        narrower._eligible = self._mirror.passages.narrowed(self._eligible, Narrowing({"kind": kinds}))
        return narrower

    def subjects_among(self, names: list[str]) -> list[str]:
        return self._mirror.passages.subjects_among(names, self._eligible)

    def open(self, query: Query, terms: list[int], vector: Floats | None, parts: Sequence[Part]) -> Searchable:
        weighed = self._mirror.passages.keywords(self.shelves, self._on_shelves, terms)
        held = set(filter(weighed.holders.count, terms))
        keywords, asked = _searched_terms(query, weighed, held)
        return Searchable(self._mirror.passages, self._mirror.pairs, self._eligible, keywords, asked)


class Scan:
    """For the past, for memories that are not active, and for shelves that the index has yet to load."""

    def __init__(self, caller: Caller, model: Model, shelves: list[Shelf], wanted: CompiledFilter) -> None:
        self._caller = caller
        self._model = model
        self._shelves = shelves
        self._wanted = wanted

    def only(self, kinds: Sequence[str]) -> "Scan":
        return Scan(self._caller, self._model, self._shelves, self._wanted | {"kind": list(kinds)})

    def subjects_among(self, names: list[str]) -> list[str]:
        with self._caller.queries() as queries:
            return queries.values("subjects_among", names=names, wanted=self._wanted) if names else []

    def open(self, query: Query, terms: list[int], vector: Floats | None, parts: Sequence[Part]) -> Searchable:
        with self._caller.queries() as queries:
            counts = dict(queries.tuples("count_holders", shelves=[shelf.id for shelf in self._shelves], terms=terms))
            # Only live passages are counted, so a search of any others must also try the terms that they lack.
            held = counts.keys() if _is_of_live_memories(self._wanted) else terms
            weighed = weigh(self._shelves, dict.fromkeys(terms, 0) | counts, NO_HOLDERS)
            keywords, asked = _searched_terms(query, weighed, held)
            passages, pairs = self._load(queries, keywords, vector, parts)
        eligible = np.ones(len(passages), np.bool_)
        keywords = keywords._replace(holders=passages.holders(list(keywords.weights), eligible))
        return Searchable(passages, pairs, eligible, keywords, asked)

    def _load(
        self, queries: Queries, keywords: Keywords, vector: Floats | None, parts: Sequence[Part]
    ) -> tuple[Passages, Pairs]:
        # Of the best memories only the best passages are loaded, and of the others all.
        best: dict[int, str] = {}
        others: set[str] = set()
        for part in parts:
            wanted = _within(self._wanted, part.narrowing)
            if part.is_by_importance:
                others.update(queries.values("most_important_ids", filter=wanted, size=part.size))
            else:
                terms, weights = list(keywords.weights), list(keywords.weights.values())
                best.update(
                    queries.tuples(
                        "scan",
                        filter=wanted,
                        size=part.size,
                        terms=terms,
                        weights=weights,
                        mean_length=keywords.mean_length,
                        model=self._model.id,
                        vector=vector,
                    )
                )
        found = [*{*best.values(), *others}]
        others.update(queries.values("turns_around", ids=found, reach=REACH))
        pairs = Pairs()
        for pair in pairs_around(queries, found, self._wanted):
            pairs.replace(pair, is_open=True)
            others.update((pair.older, pair.newer))
        rows = queries.tuples(
            "scanned_passages",
            passage_ids=list(best),
            memories=list(others - set(best.values())),
            wanted=self._wanted,
            model=self._model.id,
        )
        dimensions = self._model.calibration.dimensions
        passages = Passages(dimensions)
        for shelf, group in groupby(rows, key=lambda row: row[0]):
            its = list(group)
            vectors = read_vectors([row[1] for row in its], dimensions)
            passages.replace(shelf, [], [Passage(*row[2:]) for row in its], vectors)
        return passages, pairs


def _within(wanted: CompiledFilter, narrowing: CompiledFilter) -> CompiledFilter:
    both = wanted | narrowing
    if "since" in wanted and "since" in narrowing:
        both["since"] = max(wanted["since"], narrowing["since"], key=datetime.fromisoformat)
    if "until" in wanted and "until" in narrowing:
        both["until"] = min(wanted["until"], narrowing["until"], key=datetime.fromisoformat)
    return both


def pairs_around(queries: Queries, ids: Collection[str], wanted: CompiledFilter) -> list[Pair]:
    limits = {"most_guesses": MOST_GUESSES, "most_from_one": MOST_FROM_ONE_MEMORY}
    return [Pair(*row) for row in queries.tuples("pairs_around", ids=list(ids), as_of=wanted.get("as_of"), **limits)]
