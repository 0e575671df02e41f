"""Keeps the index in memory up to date with the database, whichever daemon wrote there.

Whoever changes a passage holds its scope's lock, and gives the passage and then its shelf the next revision, a number
that only rises. So the mirror needs to remember one revision for each shelf: every passage with a higher one has
changed since. A search reads its shelves' revisions from the database, and has the mirror catch up with them.
It reads them under its caller's rights, so it never learns of a shelf that the caller may not see.
"""

import threading
import time
from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field

import numpy as np

from memd.errors import Unavailable
from memd.index.keywords import Shelf
from memd.index.pairs import Pair, Pairs
from memd.index.passages import Passage, Passages
from memd.index.vectors import Floats
from memd.store.database import Queries

# Python keeps some of the room that a batch took.
_PER_FETCH = 500
# Fetching this many passages takes about as long as one search by scanning the database.
_FAR_BEHIND = 3000
# A removed passage keeps its room in the index. Once there are this many, starting afresh may be worth it.
_LEAST_WASTE = 10_000
_MOST_REMEMBERED = 64


@dataclass
class _Progress:
    """How far one shelf has been mirrored."""

    revision: int = 0
    pair_revision: int = 0
    passage_count: int = 0
    fetching: threading.Lock = field(default_factory=threading.Lock)


class Mirror:
    """The index for one embedding model."""

    def __init__(self, model_id: int, dimensions: int) -> None:
        self.model_id = model_id
        self.passages = Passages(dimensions)
        self.pairs = Pairs()
        self._dimensions = dimensions
        self._progress: dict[int, _Progress] = {}
        self._loading = threading.Lock()
        # The shelves that some recent searches were told of. A search may use them before it has asked again.
        self._last_seen: dict[Hashable, list[Shelf]] = {}

    def revision(self, shelf_id: int) -> int:
        """The mirror has every change to the shelf up to this revision."""
        return self._progress[shelf_id].revision if shelf_id in self._progress else 0

    def remember(self, search: Hashable, shelves: list[Shelf]) -> None:
        if len(self._last_seen) >= _MOST_REMEMBERED:
            self._last_seen = {}
        self._last_seen[search] = shelves

    def last_seen(self, search: Hashable) -> list[Shelf] | None:
        return self._last_seen.get(search)

    def is_far_behind(self, shelves: Sequence[Shelf]) -> bool:
        mirrored = sum(self._progress[shelf.id].passage_count for shelf in shelves if shelf.id in self._progress)
        return sum(shelf.passage_count for shelf in shelves) - mirrored > _FAR_BEHIND

    def catch_up_in_background(
        self, connect: Callable[[], AbstractContextManager[Queries]], shelves: Sequence[Shelf]
    ) -> None:
        """Does nothing while another load runs. If that one leaves these out, or fails, the next search asks again."""

        def load() -> None:
            try:
                with suppress(Unavailable), connect() as queries:
                    self.catch_up(queries, shelves)
                    self.catch_up_pairs(queries, shelves)
            finally:
                self._loading.release()

        if self._loading.acquire(blocking=False):
            threading.Thread(target=load, name="index", daemon=True).start()

    def is_near_within(
        self, seconds: float, connect: Callable[[], AbstractContextManager[Queries]], shelves: Sequence[Shelf]
    ) -> bool:
        """Load in the background, and wait so long for the mirror not to be far behind."""
        deadline = time.monotonic() + seconds
        while self.is_far_behind(shelves):
            self.catch_up_in_background(connect, shelves)
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.02)
        return True

    def catch_up(self, queries: Queries, shelves: Sequence[Shelf]) -> None:
        """Never call this in a transaction that has written: the mirror would keep what may yet be rolled back."""
        for shelf in shelves:
            progress = self._progress.setdefault(shelf.id, _Progress())
            while progress.revision < shelf.revision:
                with progress.fetching:
                    if progress.revision < shelf.revision and not self._fetch(queries, shelf.id, progress):
                        break

    def follow(self, queries: Queries, shelf_id: int) -> Shelf | None:
        """Catch up with a shelf in one step, without being told its state. None if that is not possible."""
        progress = self._progress.get(shelf_id)
        if progress is None or not progress.fetching.acquire(blocking=False):
            return None
        try:
            shelf = self._fetch(queries, shelf_id, progress)
            return shelf if shelf and shelf.revision == progress.revision else None
        finally:
            progress.fetching.release()

    def catch_up_pairs(self, queries: Queries, shelves: Sequence[Shelf]) -> None:
        """Pairs have revisions of their own, because only a recall needs them."""
        for shelf in shelves:
            progress = self._progress.setdefault(shelf.id, _Progress())
            while progress.pair_revision < shelf.pair_revision:
                with progress.fetching:
                    rows = queries.tuples(
                        "changed_pairs", shelf=shelf.id, after=progress.pair_revision, limit=_PER_FETCH
                    )
                    for _, is_open, *pair in rows:
                        self.pairs.replace(Pair(*pair), is_open)
                    latest = rows[-1][0] if rows else progress.pair_revision
                    progress.pair_revision = latest if len(rows) == _PER_FETCH else max(latest, shelf.pair_revision)

    def _fetch(self, queries: Queries, shelf_id: int, progress: _Progress) -> Shelf | None:
        """Mirror the next batch of changes. Returns the shelf, if it still exists."""
        rows = queries.tuples(
            "changed_passages", shelf=shelf_id, after=progress.revision, model=self.model_id, limit=_PER_FETCH
        )
        if not rows:
            return None
        shelf = Shelf(shelf_id, *rows[0][:3])
        changed = [
            (revision, is_live, vector, Passage(*rest))
            for _, _, _, revision, is_live, vector, *rest in rows
            if revision
        ]
        progress.passage_count += self.passages.replace(
            shelf_id,
            [passage.id for *_, passage in changed],
            [passage for _, is_live, _, passage in changed if is_live],
            read_vectors([vector for _, is_live, vector, _ in changed if is_live], self._dimensions),
        )
        if len(changed) == _PER_FETCH and changed[-1][0] < shelf.revision:
            # The batch was full, so there may be more. Staying below the shelf's revision makes `catch_up` go on.
            progress.revision = changed[-1][0]
            return shelf
        if progress.passage_count > shelf.passage_count:
            # A passage that was erased, or moved to another shelf, has no row here to say so. Only the count shows it.
            remaining = np.frombuffer(queries.tuples("live_passages", shelf=shelf_id)[0][0], ">i8")
            progress.passage_count -= self.passages.keep_only(shelf_id, remaining)
        progress.revision = shelf.revision
        return shelf


def read_vectors(sent: Sequence[bytes | None], dimensions: int) -> Floats:
    """pgvector's binary form is a header of four bytes, and then a big-endian half-precision float a dimension."""
    zeros = bytes(4 + 2 * dimensions)
    halves = np.frombuffer(b"".join(each or zeros for each in sent), ">f2").reshape(-1, 2 + dimensions)
    return halves[:, 2:].astype(np.float32)


class Mirrors:
    """Holds the mirror of the model that serves. A call that still uses an earlier mirror can finish with it."""

    def __init__(self) -> None:
        self._current: Mirror | None = None

    def for_model(self, model_id: int, dimensions: int) -> Mirror:
        mirror = self._current
        is_wasteful = mirror and mirror.passages.removed > max(_LEAST_WASTE, len(mirror.passages) // 2)
        if mirror is None or mirror.model_id != model_id or is_wasteful:
            mirror = self._current = Mirror(model_id, dimensions)
        return mirror

    def discard(self) -> None:
        """Call this after an erasure, and whenever the database may have been replaced by an earlier one."""
        self._current = None
