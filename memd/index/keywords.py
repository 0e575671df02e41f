"""BM25."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from memd.index.column import Mask, Rows
from memd.index.postings import Holders


class Shelf(NamedTuple):
    """A shelf as the database last described it. The counts are of its live passages."""

    id: int
    revision: int
    passage_count: int
    term_count: int


@dataclass(frozen=True)
class Term:
    id: int
    weight: float
    # By how many passages.
    held: int


@dataclass(frozen=True)
class Keywords:
    """A query's terms, the rarest first. Only the searched shelves count, so a score tells nothing of any other."""

    terms: list[Term]
    passages: int
    mean_length: float
    # By term, if these keywords come from the index.
    holders: dict[int, Holders] = field(default_factory=dict)

    def candidates(self, lengths: NDArray[np.int16], eligible: Mask) -> tuple[Rows, NDArray[np.float64]]:
        """The eligible rows that hold any of the terms, with their scores."""
        scores = np.zeros(len(lengths))
        is_held = np.zeros(len(lengths), np.bool_)
        for term in self.terms:
            rows, counts = self.holders[term.id]
            scores[rows] += term.weight * saturation(counts, lengths[rows], self.mean_length)
            is_held[rows] = True
        rows = np.flatnonzero(is_held & eligible)
        return rows, scores[rows]

    def term_scores(self, terms: list[int], counts: list[int]) -> list[float] | None:
        """Each term's part in the score of a passage, or None if it has none of them."""
        held, length = dict(zip(terms, counts, strict=True)), sum(counts)
        scores = [
            term.weight * saturation(held[term.id], length, self.mean_length) if term.id in held else 0.0
            for term in self.terms
        ]
        return scores if any(scores) else None


def weigh(shelves: Sequence[Shelf], held: dict[int, int]) -> Keywords:
    """`held` is the number of these shelves' passages that hold each term."""
    passages = sum(shelf.passage_count for shelf in shelves)
    mean_length = max(1.0, sum(shelf.term_count for shelf in shelves) / max(1, passages))
    terms = [Term(term, math.log(1 + (max(0, passages - n) + 0.5) / (n + 0.5)), n) for term, n in held.items()]
    return Keywords(sorted(terms, key=lambda term: (-term.weight, term.id)), passages, mean_length)


def saturation(count: Any, length: Any, mean_length: float) -> Any:
    """The term-frequency part, for numbers or arrays, with k1 = 1.2 and b = 0.4. The textbook b of 0.75 favours the
    shortest memories, which say the least. The SQL function of this name must agree."""
    return count * 2.2 / (count + 0.72 + length * (0.48 / mean_length))
