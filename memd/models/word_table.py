"""The default model's vector for each token, read straight from its file.

That table is half of the model, and a text needs a few of its rows. Left to itself, onnxruntime would keep a copy of it
in each session.
"""

import math
import mmap
from pathlib import Path

import numpy as np
import onnxruntime

# The file is pinned, so these are known.
NAME = "embeddings.word_embeddings.weight_quantized"
_SHAPE = (30522, 384)
_START = 288_599


class WordTable:
    """It must outlive the sessions that use it."""

    def __init__(self, graph: Path) -> None:
        with graph.open("rb") as file:
            self._mapped = mmap.mmap(file.fileno(), _START + math.prod(_SHAPE), prot=mmap.PROT_READ)
        self.value = onnxruntime.OrtValue.ortvalue_from_numpy(np.ndarray(_SHAPE, np.uint8, self._mapped, _START))

    def let_go(self) -> None:
        """Leaves the rows that were read to the system's cache of files. Any thread may go on reading."""
        self._mapped.madvise(mmap.MADV_DONTNEED)
