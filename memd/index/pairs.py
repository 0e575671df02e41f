"""The open conflicts and suggestions, by the memories that they are about."""

import threading
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from memd.records import Relation

# Any pair but a dispute is a guess. In a large store, guesses lead from nearly every memory to nearly every other.
MOST_GUESSES = 2
MOST_FROM_ONE_MEMORY = 8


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
                    self._from[end] = sorted(kept, key=lambda each: (not each.is_dispute, -each.confidence))
                else:
                    del self._from[end]

    def around(self, ranked: Iterable[int], facts: int) -> list[Pair]:
        """What repeats or replaces the first of these memories, and so on from there. It takes as many of them as
        state so many different facts."""
        found: dict[str, Pair] = {}
        guesses_to: dict[int, int] = {}
        repeats: set[int] = set()
        with self._lock:
            for start in ranked:
                if (facts := facts - (start not in repeats)) < 0:
                    break
                guesses_to[start], waiting = 0, [start]
                for position in waiting:
                    for pair in self._from.get(position, [])[:MOST_FROM_ONE_MEMORY]:
                        if (guesses := guesses_to[position] + (not pair.is_dispute)) > MOST_GUESSES:
                            break
                        found[pair.id] = pair
                        far = pair.newer_position if pair.older_position == position else pair.older_position
                        if pair.relation == "repeats":
                            repeats.add(far)
                        if guesses < guesses_to.get(far, MOST_GUESSES + 1):
                            guesses_to[far] = guesses
                            waiting.append(far)
        return list(found.values())


def positions_in(pairs: Iterable[Pair]) -> set[int]:
    return {end for pair in pairs for end in (pair.older_position, pair.newer_position)}
