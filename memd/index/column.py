"""An array that grows at its end."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]


class Column:
    def __init__(self, dtype: DTypeLike, *row_shape: int) -> None:
        self._room: NDArray[Any] = np.empty((0, *row_shape), dtype)
        self.values = self._room

    def extend(self, more: Any) -> None:
        start, stop = len(self.values), len(self.values) + len(more)
        if stop > len(self._room):
            # Room that has not been written to takes no memory.
            self._room = np.empty((2 * stop, *self._room.shape[1:]), self._room.dtype)
            self._room[:start] = self.values
        self._room[start:stop] = more
        self.values = self._room[:stop]
