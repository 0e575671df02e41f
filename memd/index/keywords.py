"""BM25."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from memd.index.column import Mask, Rows
from memd.index.postings import Holders

# In a store of three memories every term is common. Rarity is judged as if there were this many more passages.
_IMAGINED_PASSAGES = 50


class Shelf(NamedTuple):
    """A shelf as the database last described it. The counts are of its live passages."""

    id: int
    revision: int
    passage_count: int
    term_count: int
    pair_revision: int = 0


class Keywords(NamedTuple):
    """A query's terms. Only the searched shelves count, so a score tells nothing of any other."""

    # By term, the rarest first.
    weights: dict[int, float]
    # What a term would weigh that a single passage holds.
    rare_weight: float
    mean_length: float
    # By term, the rows of an index that hold it.
    holders: dict[int, Holders]

    def candidates(self, lengths: NDArray[np.int16], eligible: Mask) -> tuple[Rows, NDArray[np.float32]]:
        """The eligible rows that hold any of the terms, with their scores."""
        scores = np.zeros(len(lengths), np.float32)
        for term, weight in self.weights.items():
            rows, counts = self.holders[term]
            scores[rows] += weight * saturation(counts, lengths[rows], self.mean_length)
        rows = np.flatnonzero((scores > 0) & eligible)
        return rows, scores[rows]

    def term_scores(self, rows: Rows, lengths: NDArray[np.int16]) -> NDArray[np.float64]:
        """For each of these rows, which have these lengths, each term's part in its score."""
        counts = np.zeros((len(self.weights), len(rows)))
        for place, term in enumerate(self.weights):
            holders = self.holders[term]
            if len(holders.rows):
                at = np.minimum(holders.rows.searchsorted(rows), len(holders.rows) - 1)
                counts[place] = holders.counts[at] * (holders.rows[at] == rows)
        scores: NDArray[np.float64] = saturation(counts, lengths, self.mean_length).T * list(self.weights.values())
        return scores


def weigh(shelves: Sequence[Shelf], held: dict[int, int], holders: dict[int, Holders]) -> Keywords:
    """`held` is the number of these shelves' passages that hold each term."""
    passages = sum(shelf.passage_count for shelf in shelves)
    mean_length = max(1.0, sum(shelf.term_count for shelf in shelves) / max(1, passages))

    def weight(count: int) -> float:
        return math.log1p((max(0, passages - count) + _IMAGINED_PASSAGES + 0.5) / (count + 0.5))

    weights = {term: weight(held[term]) for term in sorted(held, key=lambda term: (held[term], term))}
    return Keywords(weights, weight(1), mean_length, holders)


def saturation(count: Any, length: Any, mean_length: float) -> Any:
    """The term-frequency part, for numbers or arrays, with k1 = 1.2 and b = 0.4. The textbook b of 0.75 favours the
    shortest memories, which say the least. The SQL function of this name must agree."""
    return count * 2.2 / (count + 0.72 + length * (0.48 / mean_length))
