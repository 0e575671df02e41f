"""BM25."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memd.index.column import Mask, Rows
from memd.index.postings import Holders

# In a store of three memories every term is common. Rarity is judged as if there were this many more passages.
_IMAGINED_PASSAGES = 50
_HIGHEST_SATURATION = 2.2
# It is quicker to score so many rows than to work out whether that is needed.
_FEW_HOLDERS = 8000
# Any row that holds a term has more.
_LEAST_SCORE = 1e-30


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
    # In an index.
    holders: Holders

    def candidates(self, lengths: NDArray[np.int16], eligible: Mask, wanted: int) -> tuple[Rows, NDArray[np.float32]]:
        """Eligible rows among which the `wanted` best are, with their scores.

        Common terms have most of the rows and add the least. Once the terms that are left could not lift another row
        among the best, they are only looked up for the rows that are still in the running.
        """
        terms, holders = list(self.weights), self.holders
        most_left = _HIGHEST_SATURATION * sum(self.weights.values())
        all_scores = np.zeros(len(lengths), np.float32)
        running, least = np.empty(0, np.intp), 0.0
        # The holders of a rare term score well, so the `wanted` best of them set a bar that few other rows reach.
        sample = holders.rows[next((holders.spans[term] for term in terms if holders.count(term) >= wanted), slice(0))]
        sample = sample[eligible.take(sample)]
        while terms and most_left >= least:
            some = terms[: max(1, sum(holders.count(term) < _FEW_HOLDERS for term in terms))]
            del terms[: len(some)]
            rows = np.concatenate([holders.rows[holders.spans[term]] for term in some], dtype=np.intp)
            counts = np.concatenate([holders.counts[holders.spans[term]] for term in some])
            weights = np.array([self.weights[term] for term in some], np.float32).repeat(list(map(holders.count, some)))
            np.add.at(all_scores, rows, weights * saturation(counts, lengths.take(rows), self.mean_length))
            most_left = _HIGHEST_SATURATION * sum(self.weights[term] for term in terms)
            least = _lowest_of_best(all_scores.take(sample), wanted)
            running = ((all_scores >= max(_LEAST_SCORE, least - most_left)) & eligible).nonzero()[0]
            # A higher bar leaves fewer terms to go through.
            if terms:
                least = _lowest_of_best(all_scores.take(running), wanted)
        scores = all_scores.take(running)
        if terms:
            running = running[scores + most_left >= least]
            rest = self._replace(weights={term: self.weights[term] for term in terms})
            scores = all_scores.take(running) + rest.term_scores(running, lengths.take(running)).sum(axis=1)
        return running, scores

    def term_scores(self, rows: Rows, lengths: NDArray[np.int16]) -> NDArray[np.float32]:
        """For each of these rows, which have these lengths, each term's part in its score."""
        holders, spans = self.holders, [self.holders.spans[term] for term in self.weights]
        if not (spans and len(holders.rows)):
            return np.zeros((len(rows), len(spans)), np.float32)
        # Of another type than the holders, they would have all of those converted.
        wanted = rows.astype(np.int32)
        starts, stops = np.array([(span.start, span.stop) for span in spans]).T[:, :, None]
        at = starts + [holders.rows[span].searchsorted(wanted) for span in spans]
        counts = holders.counts.take(at, mode="clip") * ((holders.rows.take(at, mode="clip") == wanted) & (at < stops))
        return saturation(counts, lengths, self.mean_length).T * np.array(list(self.weights.values()), np.float32)


def _lowest_of_best(scores: NDArray[np.float32], wanted: int) -> float:
    return float(np.partition(scores, -wanted)[-wanted]) if len(scores) >= wanted else 0


def weigh(shelves: Sequence[Shelf], held: dict[int, int], holders: Holders) -> Keywords:
    """`held` is the number of these shelves' passages that hold each term."""
    passages = sum(shelf.passage_count for shelf in shelves)
    mean_length = max(1.0, sum(shelf.term_count for shelf in shelves) / max(1, passages))

    def weight(count: int) -> float:
        return math.log1p((max(0, passages - count) + _IMAGINED_PASSAGES + 0.5) / (count + 0.5))

    weights = {term: weight(held[term]) for term in sorted(held, key=lambda term: (held[term], term))}
    return Keywords(weights, weight(1), mean_length, holders)


def weigh_holders(shelves: Sequence[Shelf], holders: Holders) -> Keywords:
    """For the holders in an index that has these shelves whole."""
    return weigh(shelves, {term: holders.count(term) for term in holders.spans}, holders)


def saturation(counts: NDArray[np.int16], lengths: NDArray[np.int16], mean_length: float) -> NDArray[np.float32]:
    """The term-frequency part, with k1 = 1.2 and b = 0.4. The textbook b of 0.75 favours the
    shortest memories, which say the least. The SQL function of this name must agree."""
    times = counts.astype(np.float32)
    return np.asarray(times * _HIGHEST_SATURATION / (times + 0.72 + lengths * np.float32(0.48 / mean_length)))
