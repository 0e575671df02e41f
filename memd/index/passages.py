"""Passages in memory, one row each, with all that ranking needs to know of their memories except the text."""

import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from memd.index.column import Column, Mask, Rows
from memd.index.keywords import Keywords, Shelf, weigh_holders
from memd.index.postings import Holders, Postings
from memd.index.vectors import Floats, Vectors
from memd.text.terms import term_counts

# The fields of a memory that a search can be narrowed by. The index holds their hashes.
LABELS = ("kind", "agent", "subject", "session", "pinned")
_NUMBERS: dict[str, DTypeLike] = {
    **dict.fromkeys(("id", "position"), np.int64),
    **dict.fromkeys(("shelf", "start", "stop"), np.int32),
    **dict.fromkeys(("created_at", "expires_at"), np.float64),
    **dict.fromkeys(("importance", "confidence", "latin_share"), np.float32),
    "asking": np.int8,
    "memory": "V16",
}
_NO_SHELF = 0


def _number(shelf_id: int) -> int:
    """The lower half of a shelf's id is unique too, and quicker to compare."""
    return shelf_id & 0x7FFFFFFF


class Passage(NamedTuple):
    id: int
    start: int
    stop: int
    asking: int
    latin_share: float
    terms: list[int]
    counts: list[int]
    # The rest are the fields of its memory. `memory` is the 16 bytes of its id, and times are in seconds.
    memory: bytes
    position: int
    created_at: float
    expires_at: float
    importance: float
    confidence: float
    kind: str
    agent: str
    subject: str | None
    session: str | None
    pinned: bool
    tags: list[str]


@dataclass(frozen=True)
class Narrowing:
    # Any of each label's values, and all of the tags.
    labels: Mapping[str, Sequence[object]] = field(default_factory=dict)
    tags: Sequence[str] = ()
    except_tag: str | None = None
    # Of `created_at`, and inclusive.
    since: float | None = None
    until: float | None = None
    unexpired_at: float | None = None
    positions: NDArray[np.int64] | None = None
    # A position.
    before: int | None = None


class Described(NamedTuple):
    """Some rows, with an array for each field."""

    position: NDArray[np.int64]
    memory: NDArray[np.void]
    start: NDArray[np.int32]
    stop: NDArray[np.int32]
    length: NDArray[np.int16]
    asking: NDArray[np.int8]
    latin_share: Floats
    created_at: NDArray[np.float64]
    importance: Floats
    confidence: Floats
    subject: NDArray[np.int64]
    is_episode: Mask
    # Equal for the turns of one session, and 0 for what is not a turn.
    conversation: NDArray[np.int64]
    # Not a number for a passage that has no vector yet.
    cosine: Floats
    # A column for each term.
    term_scores: Floats


class Passages:
    """Rows are only ever added. One that is removed stays, on no shelf. So a mask or a row that a method has returned
    stays valid, and any thread may call any method."""

    def __init__(self, dimensions: int) -> None:
        self._lock = threading.Lock()
        self._columns = {name: Column(np.int64) for name in ("conversation", *LABELS)}
        self._columns |= {name: Column(kind) for name, kind in _NUMBERS.items()}
        self._columns |= {"length": Column(np.int16), "is_episode": Column(np.bool_), "has_vector": Column(np.bool_)}
        self._vectors = Vectors(dimensions)
        self._by_term, self._by_tag, self._by_position, self._by_conversation = (Postings() for _ in range(4))
        # The terms of each subject, by its hash.
        self._subjects: dict[int, frozenset[int]] = {}
        self._highest_id = 0
        self._first_expiry = np.inf
        self.removed = 0

    def __len__(self) -> int:
        return len(self._columns["id"].values)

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

    def on(self, shelves: Sequence[Shelf]) -> Mask:
        with self._lock:
            return self._is_any("shelf", [_number(shelf.id) for shelf in shelves])

    def narrowed(self, mask: Mask, narrowing: Narrowing) -> Mask:
        with self._lock:
            mask = self._whole(mask)
            for name, labels in narrowing.labels.items():
                mask = mask & self._is_any(name, [hash(label) for label in labels])
            for tag in narrowing.tags:
                rows, mask = self._by_tag.rows([hash(tag)], mask), np.zeros_like(mask)
                mask[rows] = True
            if narrowing.except_tag and len(rows := self._by_tag.rows([hash(narrowing.except_tag)], mask)):
                mask = mask.copy()
                mask[rows] = False
            if narrowing.since is not None:
                mask = mask & (self._columns["created_at"].values >= narrowing.since)
            if narrowing.until is not None:
                mask = mask & (self._columns["created_at"].values <= narrowing.until)
            if narrowing.unexpired_at is not None and narrowing.unexpired_at >= self._first_expiry:
                mask = mask & (self._columns["expires_at"].values > narrowing.unexpired_at)
            if narrowing.before is not None:
                mask = mask & (self._columns["position"].values < narrowing.before)
            if narrowing.positions is not None:
                mask = mask & self._is_any("position", narrowing.positions)
            return mask

    def holders(self, terms: list[int], eligible: Mask) -> Holders:
        with self._lock:
            return self._by_term.holders(terms, self._whole(eligible))

    def keywords(self, shelves: Sequence[Shelf], on_shelves: Mask, terms: list[int]) -> Keywords:
        return weigh_holders(shelves, self.holders(terms, on_shelves))

    def subjects_among(self, names: list[str], eligible: Mask) -> list[str]:
        with self._lock:
            known = [name for name in names if hash(name) in self._subjects]
            return [name for name in known if (self._is_any("subject", [hash(name)]) & self._whole(eligible)).any()]

    def named_shares(self, subjects: NDArray[np.int64], terms: Collection[int]) -> NDArray[np.float64]:
        """For each of these values of `Described.subject`, how much of its name is among the terms."""
        shares = np.zeros(len(subjects))
        with self._lock:
            for subject in set(subjects.tolist()):
                if name := self._subjects.get(subject):
                    shares[subjects == subject] = len(name.intersection(terms)) / len(name)
        return shares

    def best_by_vector(self, vector: Floats, eligible: Mask, wanted: int, least_cosine: float | None = None) -> Rows:
        """The nearest row of each of the nearest memories."""

        def candidates(eligible: Mask) -> tuple[Rows, Floats]:
            rows, cosines = self._vectors.candidates(vector, eligible & self._columns["has_vector"].values, wanted)
            if least_cosine is None:
                return rows, cosines
            is_near = cosines >= least_cosine
            return rows[is_near], cosines[is_near]

        return self._best(candidates, eligible, wanted)

    def best_by_terms(self, keywords: Keywords, eligible: Mask, wanted: int) -> Rows:
        """The best row of each of the memories with the highest BM25."""
        lengths = self._columns["length"]
        # One more than is kept shows `_best` that there are more.
        return self._best(lambda mask: keywords.candidates(lengths.values, mask, 4 * wanted + 1), eligible, wanted)

    def most_important(self, eligible: Mask, wanted: int) -> Rows:
        """A row of each. Episodes come last, and of equals the latest comes first, as in `most_important_ids`."""

        def candidates(eligible: Mask) -> tuple[Rows, Rows]:
            rows = np.flatnonzero(eligible & (self._columns["start"].values == 0))
            keys = [self._columns[name].values[rows] for name in ("position", "created_at", "importance")]
            return rows[np.lexsort((*keys, ~self._columns["is_episode"].values[rows]))], np.arange(len(rows))

        return self._best(candidates, eligible, wanted)

    def rows_of(self, positions: Collection[int], eligible: Mask) -> Rows:
        """All those of the memories with these positions."""
        with self._lock:
            return self._by_position.rows(list(positions), self._whole(eligible))

    def turns_of(self, conversation: int, eligible: Mask) -> NDArray[np.int64]:
        """Their positions, in the order in which they were said."""
        with self._lock:
            rows = self._by_conversation.rows([conversation], self._whole(eligible))
            positions: NDArray[np.int64] = self._columns["position"].values[rows]
            return positions[np.lexsort((positions, self._columns["created_at"].values[rows]))]

    def positions_of(self, rows: Rows) -> list[int]:
        with self._lock:
            return list(self._columns["position"].values[rows].tolist())

    def ids_of(self, rows: Rows) -> list[int]:
        with self._lock:
            return list(self._columns["id"].values[rows].tolist())

    def describe(self, rows: Rows, vector: Floats | None, keywords: Keywords) -> Described:
        with self._lock:
            fields = {name: self._columns[name].values[rows] for name in Described._fields[:-2]}
            cosine = np.full(len(rows), np.nan, np.float32)
            if vector is not None:
                np.copyto(cosine, self._vectors.cosines(vector, rows), where=self._columns["has_vector"].values[rows])
        return Described(**fields, cosine=cosine, term_scores=keywords.term_scores(rows, fields["length"]))

    def vectors(self, rows: Rows) -> Floats:
        with self._lock:
            return self._vectors.floats(rows)

    def _add(self, shelf: int, passages: Sequence[Passage], vectors: Floats) -> None:
        fields: dict[str, Any] = dict(zip(Passage._fields, zip(*passages, strict=True), strict=True))
        fields["is_episode"] = [kind == "episode" for kind in fields["kind"]]
        fields["conversation"] = [
            hash((shelf, each.session)) if each.session and each.kind == "episode" else 0 for each in passages
        ]
        first = len(self)
        self._by_term.extend(first, fields["terms"], fields["counts"])
        self._by_tag.extend(first, [[hash(tag) for tag in tags] for tags in fields["tags"]])
        self._by_position.extend(first, [[position] for position in fields["position"]])
        # A turn is listed by its first passage.
        turns = zip(fields["conversation"], fields["start"], strict=True)
        self._by_conversation.extend(first, [[key] if key and not start else [] for key, start in turns])
        self._vectors.extend(vectors)
        for subject in set(fields["subject"]):
            if subject and hash(subject) not in self._subjects:
                self._subjects[hash(subject)] = frozenset(term_counts(subject))
        self._highest_id = max(self._highest_id, *fields["id"])
        self._first_expiry = min(self._first_expiry, *fields["expires_at"])
        fields |= {name: list(map(hash, fields[name])) for name in LABELS}
        fields |= {"shelf": [_number(shelf)] * len(passages), "length": list(map(sum, fields["counts"]))}
        fields["has_vector"] = vectors.any(axis=1)
        for name, column in self._columns.items():
            column.extend(fields[name])

    def _remove(self, shelf: int, among: Mask) -> int:
        rows = np.flatnonzero(self._is_any("shelf", [_number(shelf)]) & among)
        self._columns["shelf"].values[rows] = _NO_SHELF
        self.removed += len(rows)
        return len(rows)

    def _best(self, candidates: Callable[[Mask], tuple[Rows, NDArray[Any]]], eligible: Mask, wanted: int) -> Rows:
        """The best row of each of the best memories. Of equals, the later ones."""
        with self._lock:
            eligible, positions = self._whole(eligible), self._columns["position"].values
            best: dict[int, int] = {}
            while True:
                rows, scores = candidates(eligible)
                # Room for some memories to have several of the best rows.
                has_more = len(rows) > 4 * wanted
                if has_more:
                    (kept,) = (scores >= np.partition(scores, -4 * wanted)[-4 * wanted]).nonzero()
                    rows, scores = rows[kept], scores[kept]
                rows = rows[np.lexsort((self._columns["id"].values[rows], scores))[: -4 * wanted - 1 : -1]]
                # Mostly each is of another memory, and the loop below can be spared.
                if not best and len(set(positions[rows[:wanted]].tolist())) == wanted:
                    return rows[:wanted]
                for row, position in zip(rows.tolist(), positions[rows].tolist(), strict=True):
                    best.setdefault(position, row)
                    if len(best) == wanted:
                        break
                if len(best) == wanted or not has_more:
                    return np.array(list(best.values()), np.intp)
                # A few long memories had them all.
                eligible = eligible.copy()
                eligible[self._by_position.rows(list(best), eligible)] = False

    def _whole(self, mask: Mask) -> Mask:
        """Without the rows that were added after it was made."""
        return mask if len(mask) == len(self) else np.pad(mask, (0, len(self) - len(mask)))

    def _is_any(self, column: str, wanted: Any) -> Mask:
        values = self._columns[column].values
        if len(wanted) > 16:
            return np.isin(values, wanted)
        mask: Mask = values == wanted[0] if len(wanted) else np.zeros(len(values), np.bool_)
        for each in wanted[1:]:
            mask |= values == each
        return mask
