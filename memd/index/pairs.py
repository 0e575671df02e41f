"""The open conflicts and suggestions, by the memories that they are about."""

import threading
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from memd.records import Relation

# These limits are those of the SQL function `pairs_around`.
_MOST_GUESSES = 2
_MOST_FROM_ONE_MEMORY = 8


class Pair(NamedTuple):
    id: str
    older_position: int
    newer_position: int
    older: str
    newer: str
    relation: Relation
    confidence: float
    is_dispute: bool
    reason: str

    @property
    def is_guess(self) -> bool:
        return self.relation == "replaces" and not self.is_dispute


class Pairs:
    """Any thread may call any method."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        # By a memory's position: what replaces it, and what repeats it or is repeated by it.
        self._from: dict[int, list[Pair]] = defaultdict(list)

    def replace(self, pair: Pair, is_open: bool) -> None:
        ends = [pair.older_position, pair.newer_position] if pair.relation == "repeats" else [pair.older_position]
        with self._lock:
            for end in ends:
                if kept := [pair] * is_open + [each for each in self._from[end] if each.id != pair.id]:
                    self._from[end] = sorted(kept, key=lambda each: (each.is_guess, -each.confidence))
                else:
                    del self._from[end]

    def around(self, positions: Iterable[int]) -> list[Pair]:
        """What repeats or replaces these memories, and so on from there."""
        found: dict[Pair, None] = {}
        guesses_to = dict.fromkeys(positions, 0)
        waiting = list(guesses_to)
        with self._lock:
            for position in waiting:
                for pair in self._from.get(position, [])[:_MOST_FROM_ONE_MEMORY]:
                    if (guesses := guesses_to[position] + pair.is_guess) <= _MOST_GUESSES:
                        found[pair] = None
                        far = pair.newer_position if pair.older_position == position else pair.older_position
                        if guesses < guesses_to.get(far, _MOST_GUESSES + 1):
                            guesses_to[far] = guesses
                            waiting.append(far)
        return list(found)
