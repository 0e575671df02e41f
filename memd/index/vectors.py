"""Finds the vectors nearest to a query.

Vectors are kept as bytes, and a few thousand are all compared. Of more, one bit a dimension picks a shortlist first.
Unlike a graph index, this is as good under any filter, and costs nothing to add to.
"""

from bisect import bisect_left
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from memd.index.column import Column, Mask, Rows

Floats = NDArray[np.float32]

_MOST_COMPARED_IN_FULL = 2000
# The shortlist has so many rows for each that is wanted, and more in a large store.
_SHORTLIST_PER_WANTED = 12
_SHARE_PER_WANTED = 1 / 4000
_LEAST_WANTED = 12
# The sign of a dimension in which the query is near the centre is noise, so only the others are compared.
_SHARE_OF_DIMENSIONS = 0.6
# So many rows at a time stay in the processor's cache: whole, or one word of their signs.
_BLOCK_ROWS = 256
_BLOCK_WORDS = 131_072
# From so many rows on, a second thread compares some of the signs. It takes a while to wake, and so gets under half.
_LEAST_TO_SHARE = 60_000
_SHARE_OF_HELPER = 0.45
_helper = ThreadPoolExecutor(1, "index")


class Vectors:
    def __init__(self, dimensions: int) -> None:
        self._bytes = Column(np.int8, dimensions)
        self._scales = Column(np.float32)
        # Some models put every vector on one side of the origin, so signs are taken around the mean.
        self._centre = np.zeros(dimensions, np.float32)
        self._centred_at = 0
        self._signs = [Column(np.uint64) for _ in range(0, dimensions, 64)]

    def extend(self, vectors: Floats) -> None:
        scales = np.maximum(np.abs(vectors).max(axis=1), 1e-12) / 127
        self._bytes.extend(np.rint(vectors / scales[:, None]))
        self._scales.extend(scales)
        if len(self._scales.values) >= 4 * self._centred_at:
            self._centre_anew()
        else:
            self._add_signs(vectors)

    def candidates(self, query: Floats, eligible: Mask, wanted: int) -> tuple[Rows, Floats]:
        """Rows among which the nearest are, with their cosines."""
        count = np.count_nonzero(eligible)
        size = max(wanted, _LEAST_WANTED) * max(_SHORTLIST_PER_WANTED, int(_SHARE_PER_WANTED * count))
        is_few = count <= max(_MOST_COMPARED_IN_FULL, 2 * size)
        rows = eligible.nonzero()[0] if is_few else self._shortlist(query, eligible, size)
        return rows, self.cosines(query, rows)

    def cosines(self, query: Floats, rows: Rows) -> Floats:
        products = np.empty(len(rows), np.float32)
        for start in range(0, len(rows), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            products[block] = self._bytes.values.take(rows[block], axis=0).astype(np.float32) @ query
        products *= self._scales.values[rows]
        return products

    def _shortlist(self, query: Floats, eligible: Mask, size: int) -> Rows:
        offsets = query - self._centre
        lengths = np.abs(offsets)
        telling = lengths >= np.sort(lengths)[-int(_SHARE_OF_DIMENSIONS * len(lengths))]
        opposite_words, telling_words = _words(np.array([offsets <= 0, telling]))
        most = 1 + np.count_nonzero(telling)
        agreements = np.ones(len(eligible), np.min_scalar_type(most))

        def compare(first: int, last: int) -> None:
            for start in range(first, last, _BLOCK_WORDS):
                block = slice(start, min(last, start + _BLOCK_WORDS))
                its_agreements = agreements[block]
                for signs, opposite, mask in zip(self._signs, opposite_words, telling_words, strict=True):
                    agreeing = signs.values[block] ^ opposite
                    agreeing &= mask
                    its_agreements += np.bitwise_count(agreeing)
                its_agreements *= eligible[block].view(np.uint8)

        if len(eligible) < _LEAST_TO_SHARE:
            compare(0, len(eligible))
        else:
            middle = int(_SHARE_OF_HELPER * len(eligible))
            helping = _helper.submit(compare, 0, middle)
            compare(middle, len(eligible))
            # It may be busy with another index, or not have been given a core.
            if helping.cancel():
                compare(0, middle)
            else:
                helping.result()
        # Among so few different values, a few counts find the threshold ten times as fast as a partition.
        least = bisect_left(range(most), True, key=lambda each: int(np.count_nonzero(agreements > each)) < size)
        return (agreements >= least).nonzero()[0]

    def _centre_anew(self) -> None:
        self._centred_at = count = len(self._scales.values)
        self._centre = self.floats(slice(None, None, 1 + count // 4096)).mean(axis=0)
        self._signs = [Column(np.uint64) for _ in self._signs]
        for start in range(0, count, _BLOCK_ROWS):
            self._add_signs(self.floats(slice(start, start + _BLOCK_ROWS)))

    def floats(self, rows: slice | Rows) -> Floats:
        floats: Floats = self._bytes.values[rows] * self._scales.values[rows, None]
        return floats

    def _add_signs(self, vectors: Floats) -> None:
        for signs, words in zip(self._signs, _words(vectors > self._centre).T, strict=True):
            signs.extend(words)


def _words(bits: Mask) -> NDArray[np.uint64]:
    packed = np.packbits(bits, axis=1)
    words = np.zeros((len(bits), -(-packed.shape[1] // 8)), np.uint64)
    words.view(np.uint8)[:, : packed.shape[1]] = packed
    return words
