"""The live passages of the shelves that have been searched, one row each."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from memd.index.column import Column, Mask, Rows
from memd.index.keywords import Keywords, Shelf, weigh
from memd.index.postings import Postings
from memd.index.vectors import Floats, Vectors

# The fields of a memory that a search can be narrowed by.
LABELS = ("kind", "agent", "subject")
_NO_SHELF = 0


class Passage(NamedTuple):
    id: int
    # This and the fields down to `tags` are those of its memory.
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
    labels: Mapping[str, Sequence[str | None]] = field(default_factory=dict)
    tags: Sequence[str] = ()
    except_subjects: Sequence[str | None] = ()
    # In seconds, like `Passage.created_at`, and inclusive.
    since: float | None = None
    until: float | None = None
    positions: NDArray[np.int64] | None = None


class Passages:
    """Rows are only ever added. One that is removed stays, on no shelf. Any thread may call any method."""

    def __init__(self, dimensions: int) -> None:
        self._lock = threading.Lock()
        self._columns = {name: Column(np.int64) for name in ("shelf", "id", "position", *LABELS)}
        self._known_labels: dict[str, set[int]] = {name: set() for name in LABELS}
        self._times = Column(np.float64)
        self._lengths = Column(np.int16)
        self._has_vector = Column(np.bool_)
        self._vectors = Vectors(dimensions)
        self._postings = Postings()
        self._tags = Postings()
        self._highest_id = 0
        self.removed = 0

    def __len__(self) -> int:
        return len(self._times.values)

    def replace(self, shelf: int, changed: Sequence[int], passages: Sequence[Passage], vectors: Floats) -> int:
        """Remove the changed passages and add these, in one step. Returns by how many the shelf has grown.

        A passage that has no vector yet comes with zeros.
        """
        with self._lock:
            known = [id for id in changed if id <= self._highest_id]
            removed = self._remove(shelf, self._is_any("id", known)) if known else 0
            if passages:
                self._add(shelf, passages, vectors)
            return len(passages) - removed

    def keep_only(self, shelf: int, ids: NDArray[np.int64]) -> int:
        """Remove a shelf's other passages. Returns how many went."""
        with self._lock:
            return self._remove(shelf, ~self._is_any("id", ids))

    def keywords(self, shelves: Sequence[Shelf], terms: list[int]) -> Keywords:
        with self._lock:
            found = self._postings.holders(terms, self._on(shelves)) if terms else []
        holders = dict(zip(terms, found, strict=True))
        return replace(weigh(shelves, {term: len(its.rows) for term, its in holders.items()}), holders=holders)

    def labels_among(self, name: str, labels: list[str]) -> list[str]:
        """Those that some row, on any shelf, has or had."""
        with self._lock:
            return [label for label in labels if hash(label) in self._known_labels[name]]

    def best_by_vector(
        self, shelves: Sequence[Shelf], narrowing: Narrowing, vector: Floats, wanted: int, least_cosine: float = -2
    ) -> list[int]:
        """The ids of the nearest passages."""
        with self._lock:
            eligible = self._eligible(shelves, narrowing) & self._has_vector.values
            rows, cosines = self._vectors.candidates(vector, eligible, wanted)
            is_near = cosines >= least_cosine
            return self._best(rows[is_near], cosines[is_near], wanted)

    def best_by_terms(
        self, shelves: Sequence[Shelf], narrowing: Narrowing, keywords: Keywords, wanted: int
    ) -> list[int]:
        """The ids of the passages with the highest BM25."""
        with self._lock:
            return self._best(*keywords.candidates(self._lengths.values, self._eligible(shelves, narrowing)), wanted)

    def _add(self, shelf: int, passages: Sequence[Passage], vectors: Floats) -> None:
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
        for name in ("id", "position"):
            self._columns[name].extend(fields[name])
        for name in LABELS:
            self._columns[name].extend(hashes := [hash(label) for label in fields[name]])
            self._known_labels[name].update(hashes)
        self._highest_id = max(self._highest_id, *fields["id"])

    def _remove(self, shelf: int, among: Mask) -> int:
        rows = np.flatnonzero(self._is_any("shelf", [shelf]) & among)
        self._columns["shelf"].values[rows] = _NO_SHELF
        self.removed += len(rows)
        return len(rows)

    def _eligible(self, shelves: Sequence[Shelf], narrowing: Narrowing) -> Mask:
        mask = self._on(shelves)
        for name, labels in narrowing.labels.items():
            mask &= self._is_any(name, [hash(label) for label in labels])
        if narrowing.except_subjects:
            mask &= ~self._is_any("subject", [hash(subject) for subject in narrowing.except_subjects])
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

    def _best(self, rows: Rows, scores: NDArray[Any], wanted: int) -> list[int]:
        """The ids of the rows with the highest scores. Of equals, the later ones."""
        if len(rows) > wanted:
            kept = np.flatnonzero(scores >= np.partition(scores, -wanted)[-wanted])
            rows, scores = rows[kept], scores[kept]
        ids = self._columns["id"].values[rows]
        best: list[int] = ids[np.lexsort((ids, scores))[: -wanted - 1 : -1]].tolist()
        return best

    def _on(self, shelves: Sequence[Shelf]) -> Mask:
        return self._is_any("shelf", [shelf.id for shelf in shelves])

    def _is_any(self, column: str, wanted: Any) -> Mask:
        values = self._columns[column].values
        if len(wanted) > 16:
            return np.isin(values, wanted)
        mask = np.zeros(len(values), np.bool_)
        for each in wanted:
            mask |= values == each
        return mask
