"""One bit for each dimension of each vector, from which a query picks the rows that are worth comparing in full.

The bits are kept by dimension, and not by vector. So a query reads only the dimensions that tell most about it, and one
operation on a word serves 64 rows.
"""

import math

import numpy as np
from numpy.typing import NDArray

from memd.index.column import Mask, Rows

Words = NDArray[np.uint64]

# So many words of each dimension at a time stay in the processor's cache.
_BLOCK_WORDS = 2048
_GROWTH = 1.25


class Signs:
    def __init__(self, dimensions: int) -> None:
        self._words: Words = np.zeros((dimensions, 0), np.uint64)

    def put(self, first_row: int, are_positive: Mask) -> None:
        """Those of some rows, from one that is a multiple of 8."""
        packed = np.packbits(are_positive, axis=0).T
        start, stop = first_row // 8, first_row // 8 + packed.shape[1]
        if stop > 8 * self._words.shape[1]:
            room = math.ceil(_GROWTH * stop / 8)
            self._words = np.pad(self._words, ((0, 0), (0, room - self._words.shape[1])))
        self._words.view(np.uint8)[:, start:stop] = packed

    def most_like(self, query: NDArray[np.float32], share: float, eligible: Mask, size: int) -> Rows:
        """At least `size` of the eligible rows: those whose signs most often are the query's, in about this share of
        the dimensions. Those are the ones in which the query is farthest from zero."""
        digits = max(1, round(math.log2(share * len(query))))
        highest_count = 2**digits - 1
        telling = np.abs(query).argsort()[-highest_count:]
        # The negative ones first, so that one operation turns them over.
        telling = telling[query[telling].argsort()]
        negatives = np.count_nonzero(query[telling] < 0)
        running = np.zeros(-(-len(eligible) // 64), np.uint64)
        running.view(np.uint8)[: -(-len(eligible) // 8)] = np.packbits(eligible)
        agreements = np.empty((digits, len(running)), np.uint64)
        for start in range(0, len(running), _BLOCK_WORDS):
            block = slice(start, min(len(running), start + _BLOCK_WORDS))
            agreeing = self._words[telling, block]
            np.invert(agreeing[:negatives], out=agreeing[:negatives])
            np.concatenate(_add_up(agreeing), out=agreements[:, block])
        return np.unpackbits(_highest(agreements, running, size).view(np.uint8)).view(np.bool_).nonzero()[0]


def _add_up(bits: Words) -> list[Words]:
    """For each place in the words, the binary digits of how many lines of `bits` have it set, the lowest first.

    There must be 2ⁿ − 1 lines, which are overwritten. Each round adds one half of the numbers to the other, as a
    circuit would, with an unused line as the first carry.
    """
    half = (len(bits) + 1) // 2
    digits, unused = [bits[:half]], bits[half:]
    while half := half // 2:
        carry, unused = unused[:half], unused[half:]
        for place, both in enumerate(digits):
            total, other = both[:half], both[half:]
            other ^= carry
            carry ^= total
            total ^= other
            # The three bits are not all equal, or add up to an odd number, but not both.
            carry |= other
            carry ^= total
            digits[place] = total
        digits.append(carry)
    return digits


def _highest(digits: Words, running: Words, size: int) -> Words:
    """Of the places that are set in `running`, those with the `size` highest numbers, and any that tie with them."""
    chosen = np.zeros_like(running)
    for digit in digits[::-1]:
        ahead = running & digit
        if (count := int(np.bitwise_count(ahead).sum())) >= size:
            running = ahead
        else:
            chosen |= ahead
            running = running ^ ahead
            size -= count
    return chosen | running
