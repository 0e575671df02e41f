"""The live passages of the shelves that have been searched, one row each."""

import threading
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from memd.index.column import Column, Mask, Rows
from memd.index.keywords import Keywords, weigh
from memd.index.postings import Postings
from memd.index.vectors import Floats, Vectors
from memd.records import Json

# The fields of a memory that a search can be narrowed by.
LABELS = ("kind", "agent", "subject")
_NO_SHELF = 0


class Passage(NamedTuple):
    chunk: int
    # Its memory's.
    position: int
    created_at: float
    kind: str
    agent: str
    subject: str | None
    tags: list[str]
    terms: list[int]
    counts: list[int]


@dataclass(frozen=True)
class Narrowing:
    # Any of each label's values, and all of the tags.
    labels: dict[str, list[str | None]]
    tags: list[str]
    # In seconds, like `Passage.created_at`, and inclusive.
    since: float | None = None
    until: float | None = None
    positions: NDArray[np.int64] | None = None


class Passages:
    """Rows are only ever added. One that is removed stays, on no shelf. Hold `lock` for every use."""

    def __init__(self, dimensions: int) -> None:
        self.lock = threading.Lock()
        self._columns = {name: Column(np.int64) for name in ("shelf", "chunk", "position", *LABELS)}
        self._known_labels: dict[str, set[int]] = {name: set() for name in LABELS}
        self._times = Column(np.float64)
        self._lengths = Column(np.int16)
        self._has_vector = Column(np.bool_)
        self._vectors = Vectors(dimensions)
        self._postings = Postings()
        self._tags = Postings()
        self._last_chunk = 0
        self.removed = 0

    def __len__(self) -> int:
        return len(self._times.values)

    def add(self, shelf: int, passages: Sequence[Passage], vectors: Floats) -> None:
        """A passage that has no vector yet comes with zeros."""
        fields = dict(zip(Passage._fields, zip(*passages, strict=True), strict=True))
        self._postings.extend(len(self), fields["terms"], fields["counts"])
        tags = [[hash(tag) for tag in own] for own in fields["tags"]]
        if any(tags):
            self._tags.extend(len(self), tags, [[1] * len(own) for own in tags])
        self._vectors.extend(vectors)
        self._has_vector.extend(vectors.any(axis=1))
        self._lengths.extend([sum(counts) for counts in fields["counts"]])
        self._times.extend(fields["created_at"])
        self._columns["shelf"].extend([shelf] * len(passages))
        for name in ("chunk", "position"):
            self._columns[name].extend(fields[name])
        for name in LABELS:
            self._columns[name].extend(hashes := [hash(label) for label in fields[name]])
            self._known_labels[name].update(hashes)
        self._last_chunk = max(self._last_chunk, *fields["chunk"])

    def remove(self, shelf: int, chunks: Collection[int] | NDArray[np.int64], *, invert: bool = False) -> int:
        """Remove these chunks from a shelf or, with `invert`, all its others. Returns how many went."""
        if not invert and not (chunks := [chunk for chunk in chunks if chunk <= self._last_chunk]):
            return 0
        rows = np.flatnonzero(self._on([shelf]) & (self._is_any("chunk", chunks) != invert))
        self._columns["shelf"].values[rows] = _NO_SHELF
        self.removed += len(rows)
        return len(rows)

    def keywords(self, shelves: list[Json], terms: list[int]) -> Keywords:
        found = self._postings.holders(terms, self._on([shelf["id"] for shelf in shelves])) if terms else []
        holders = dict(zip(terms, found, strict=True))
        return replace(weigh(shelves, {term: len(its.rows) for term, its in holders.items()}), holders=holders)

    def eligible(self, shelves: list[int], narrowing: Narrowing | None = None) -> Mask:
        mask = self._on(shelves)
        if narrowing is None:
            return mask
        for name, labels in narrowing.labels.items():
            mask &= self._is_any(name, [hash(label) for label in labels])
        for tag in narrowing.tags:
            ((rows, _),) = self._tags.holders([hash(tag)], mask)
            mask = np.zeros_like(mask)
            mask[rows] = True
        if narrowing.since is not None:
            mask &= self._times.values >= narrowing.since
        if narrowing.until is not None:
            mask &= self._times.values <= narrowing.until
        if narrowing.positions is not None:
            mask &= self._is_any("position", narrowing.positions)
        return mask

    def labels_among(self, name: str, labels: list[str]) -> list[str]:
        """Those that some row, on any shelf, has or had."""
        return [label for label in labels if hash(label) in self._known_labels[name]]

    def best_by_vector(self, query: Floats, eligible: Mask, wanted: int, least_cosine: float = -2) -> list[int]:
        rows, cosines = self._vectors.candidates(query, eligible & self._has_vector.values, wanted)
        is_near = cosines >= least_cosine
        return self._best(rows[is_near], cosines[is_near], wanted)

    def best_by_terms(self, keywords: Keywords, eligible: Mask, wanted: int) -> list[int]:
        return self._best(*keywords.candidates(self._lengths.values, eligible), wanted)

    def _best(self, rows: Rows, scores: NDArray[Any], wanted: int) -> list[int]:
        """The chunks with the highest scores. Of equals, the later ones."""
        if len(rows) > wanted:
            kept = np.flatnonzero(scores >= np.partition(scores, -wanted)[-wanted])
            rows, scores = rows[kept], scores[kept]
        chunks = self._columns["chunk"].values[rows]
        best: list[int] = chunks[np.lexsort((chunks, scores))[: -wanted - 1 : -1]].tolist()
        return best

    def _on(self, shelves: list[int]) -> Mask:
        return self._is_any("shelf", shelves)

    def _is_any(self, column: str, wanted: Any) -> Mask:
        values = self._columns[column].values
        if len(wanted) > 16:
            return np.isin(values, wanted)
        mask = np.zeros(len(values), np.bool_)
        for each in wanted:
            mask |= values == each
        return mask
