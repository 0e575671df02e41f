"""Finds the vectors nearest to a query.

Vectors are kept as bytes, and a few thousand are all compared. Of more, one bit a dimension picks a shortlist first.
Unlike a graph index, this is as good under any filter, and costs nothing to add to.
"""

import numpy as np
from numpy.typing import NDArray

from memd.index.column import Column, Mask, Rows
from memd.index.signs import Signs

Floats = NDArray[np.float32]

_MOST_COMPARED_IN_FULL = 2000
# The shortlist has so many rows for each that is wanted, and more in a large store.
_SHORTLIST_PER_WANTED = 10
_SHARE_PER_WANTED = 1 / 4000
_LEAST_WANTED = 24
# A third of the signs pick as well as all of them. The very nearest few rows stand out in fewer still.
_SHARE_OF_SIGNS = 1 / 3
_FEW_WANTED = 4
_SHARE_OF_SIGNS_FOR_FEW = 1 / 6
# So many rows at a time stay in the processor's cache.
_BLOCK_ROWS = 256


class Vectors:
    def __init__(self, dimensions: int) -> None:
        self._bytes = Column(np.int8, dimensions)
        self._scales = Column(np.float32)
        # Some models put every vector on one side of the origin, so signs are taken around the mean.
        self._centre = np.zeros(dimensions, np.float32)
        self._centred_at = 0
        self._signs = Signs(dimensions)

    def extend(self, vectors: Floats) -> None:
        scales = np.maximum(np.abs(vectors).max(axis=1), 1e-12) / 127
        self._bytes.extend(np.rint(vectors / scales[:, None]))
        self._scales.extend(scales)
        count = len(self._scales.values)
        first = (count - len(vectors)) // 8 * 8
        if count >= 4 * self._centred_at:
            first, self._centred_at = 0, count
            self._centre = self.floats(slice(None, None, 1 + count // 4096)).mean(axis=0)
        for start in range(first, count, _BLOCK_ROWS):
            self._signs.put(start, self.floats(slice(start, start + _BLOCK_ROWS)) > self._centre)

    def candidates(self, query: Floats, eligible: Mask, wanted: int) -> tuple[Rows, Floats]:
        """Rows among which the nearest are, with their cosines."""
        count = np.count_nonzero(eligible)
        size = max(wanted, _LEAST_WANTED) * max(_SHORTLIST_PER_WANTED, int(_SHARE_PER_WANTED * count))
        if count <= max(_MOST_COMPARED_IN_FULL, 2 * size):
            rows = eligible.nonzero()[0]
        else:
            share = _SHARE_OF_SIGNS_FOR_FEW if wanted <= _FEW_WANTED else _SHARE_OF_SIGNS
            rows = self._signs.most_like(query - self._centre, share, eligible, size)
        return rows, self.cosines(query, rows)

    def cosines(self, query: Floats, rows: Rows) -> Floats:
        products = np.empty(len(rows), np.float32)
        for start in range(0, len(rows), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            products[block] = self._bytes.values.take(rows[block], axis=0).astype(np.float32) @ query
        products *= self._scales.values[rows]
        return products

    def floats(self, rows: slice | Rows) -> Floats:
        floats: Floats = self._bytes.values[rows] * self._scales.values[rows, None]
        return floats
