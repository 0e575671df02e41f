"""BM25."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memd.index.column import Mask, Rows
from memd.index.postings import Holders


@dataclass(frozen=True)
class Term:
    id: int
    weight: float
    holders: Holders


@dataclass(frozen=True)
class Keywords:
    """A query's terms, the rarest first. Only the searched shelves count, so a score tells nothing of any other."""

    terms: list[Term]
    passages: int
    mean_length: float

    def candidates(self, lengths: NDArray[np.int16], eligible: Mask) -> tuple[Rows, NDArray[np.float64]]:
        """The eligible rows that hold any of the terms, with their scores."""
        scores = np.zeros(len(lengths))
        is_held = np.zeros(len(lengths), np.bool_)
        for term in self.terms:
            rows, counts = term.holders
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


def weigh(term: int, holders: Holders, passages: int) -> Term:
    held = len(holders.rows)
    return Term(term, math.log(1 + (passages - held + 0.5) / (held + 0.5)), holders)


def saturation(count: Any, length: Any, mean_length: float) -> Any:
    """The term-frequency part, for numbers or arrays, with k1 = 1.2 and b = 0.4. The textbook b of 0.75 favours the
    shortest memories, which say the least. The SQL function of this name must agree."""
    return count * 2.2 / (count + 0.72 + length * (0.48 / mean_length))
