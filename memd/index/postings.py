"""An inverted index: which rows hold each term, and how often."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memd.index.column import Mask, Rows

# A segment is merged into the one before it once it is this share of its size. So there are few, and a write
# seldom touches a large one.
_SHARE_TO_MERGE = 1 / 8
# Merging larger ones would hold up the searches.
_LARGEST_MERGE = 1 << 20


@dataclass(frozen=True)
class Holders:
    """The rows that hold some terms. Those of one term lie together, in order."""

    rows: NDArray[np.int32]
    counts: NDArray[np.int16]
    # By term.
    spans: dict[int, slice]

    def count(self, term: int) -> int:
        return int(self.spans[term].stop - self.spans[term].start)


NO_HOLDERS = Holders(np.empty(0, np.int32), np.empty(0, np.int16), {})


class _Segment(NamedTuple):
    """Sorted by term."""

    terms: NDArray[np.int64]
    rows: NDArray[np.int32]
    counts: NDArray[np.int16]


class Postings:
    def __init__(self) -> None:
        self._segments: list[_Segment] = []

    def extend(self, first_row: int, terms: Sequence[list[int]], counts: Sequence[list[int]] = ()) -> None:
        """Add a list of terms, and perhaps one of their counts, for each row from the first on."""
        if not any(terms):
            return
        rows = np.arange(first_row, first_row + len(terms), dtype=np.int32).repeat([len(own) for own in terms])
        its_counts = np.fromiter(chain(*counts), np.int16) if counts else np.ones(len(rows), np.int16)
        parts = [_Segment(np.fromiter(chain(*terms), np.int64), rows, its_counts)]
        size = len(rows)
        while self._segments and _SHARE_TO_MERGE * (last := len(self._segments[-1].rows)) <= size:
            if size + last > _LARGEST_MERGE:
                break
            parts.insert(0, self._segments.pop())
            size += last
        merged = [np.concatenate(column) for column in zip(*parts, strict=True)]
        order = merged[0].argsort(kind="stable")
        self._segments.append(_Segment(*(column[order] for column in merged)))

    def rows(self, terms: list[int], eligible: Mask) -> Rows:
        """The eligible rows that hold any of the terms."""
        found = [segment.rows[start:stop] for its in self._find(terms) for segment, start, stop in its]
        rows = np.concatenate([NO_HOLDERS.rows, *found], dtype=np.intp)
        return rows[eligible[rows]]

    def holders(self, terms: list[int], eligible: Mask) -> Holders:
        """Of the eligible rows."""
        rows, counts, bounds = [NO_HOLDERS.rows], [NO_HOLDERS.counts], [0]
        for its in self._find(terms):
            bounds.append(bounds[-1])
            for segment, start, stop in its:
                rows.append(segment.rows[start:stop])
                counts.append(segment.counts[start:stop])
                bounds[-1] += stop - start
        all_rows, all_counts = np.concatenate(rows), np.concatenate(counts)
        if len(kept := eligible.take(all_rows).nonzero()[0]) < len(all_rows):
            all_rows, all_counts, bounds = all_rows[kept], all_counts[kept], kept.searchsorted(bounds).tolist()
        return Holders(
            all_rows, all_counts, {term: slice(*span) for term, span in zip(terms, pairwise(bounds), strict=True)}
        )

    def _find(self, terms: list[int]) -> list[list[tuple[_Segment, int, int]]]:
        """For each term, where it starts and stops in the segments that have it."""
        wanted = np.array(terms, np.int64)
        found: list[list[tuple[_Segment, int, int]]] = [[] for _ in terms]
        for segment in self._segments:
            starts, stops = segment.terms.searchsorted(wanted), segment.terms.searchsorted(wanted, "right")
            for its, start, stop in zip(found, starts.tolist(), stops.tolist(), strict=True):
                if start < stop:
                    its.append((segment, start, stop))
        return found
