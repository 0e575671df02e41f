"""Keeps the index in memory up to date with the database, whichever daemon wrote there.

A shelf's writers take turns, and number what they change. So a search first asks for its shelves' numbers, and
fetches what is newer than the copy. It asks under its own rights, and so never searches a shelf that it cannot see.
"""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field

import numpy as np

from memd.errors import Unavailable
from memd.index.passages import Passage, Passages
from memd.index.vectors import Floats
from memd.records import Json
from memd.store.database import Queries

_CHUNKS_PER_FETCH = 1000
# Fewer missing chunks than this are fetched in about the time of one search in the database.
_FAR_BEHIND = 3000
# Removed rows take room until the copy is begun anew.
_LEAST_WASTE = 10_000


@dataclass
class _Shelf:
    revision: int = 0
    size: int = 0
    fetching: threading.Lock = field(default_factory=threading.Lock)


class Copy:
    def __init__(self, model_id: int, dimensions: int) -> None:
        self.model_id = model_id
        self._dimensions = dimensions
        self._shelves: dict[int, _Shelf] = {}
        self._loading = threading.Lock()
        self.passages = Passages(dimensions)

    def revision(self, shelf_id: int) -> int:
        """The copy has every change to the shelf up to this one."""
        return self._shelves[shelf_id].revision if shelf_id in self._shelves else 0

    def is_far_behind(self, shelves: list[Json]) -> bool:
        copied = sum(self._shelves[shelf["id"]].size for shelf in shelves if shelf["id"] in self._shelves)
        return bool(sum(shelf["chunk_count"] for shelf in shelves) - copied > _FAR_BEHIND)

    def catch_up_in_background(
        self, connect: Callable[[], AbstractContextManager[Queries]], shelves: list[Json]
    ) -> None:
        """One at a time. What is left out, or fails, is asked for again by the next search."""

        def load() -> None:
            try:
                with suppress(Unavailable), connect() as queries:
                    self.catch_up(queries, shelves)
            finally:
                self._loading.release()

        if self._loading.acquire(blocking=False):
            threading.Thread(target=load, name="index", daemon=True).start()

    def catch_up(self, queries: Queries, shelves: list[Json]) -> None:
        """Never call this in a transaction that has written: it could be rolled back."""
        for latest in shelves:
            shelf = self._shelves.setdefault(latest["id"], _Shelf())
            while shelf.revision < latest["revision"]:
                with shelf.fetching:
                    if shelf.revision < latest["revision"] and not self._fetch(queries, latest["id"], shelf):
                        break

    def _fetch(self, queries: Queries, shelf_id: int, shelf: _Shelf) -> bool:
        """Returns whether the shelf still exists."""
        rows = queries.tuples(
            "changed_chunks", shelf=shelf_id, after=shelf.revision, model=self.model_id, limit=_CHUNKS_PER_FETCH
        )
        if not rows:
            return False
        latest, size = rows[0][:2]
        changed = [row[2:] for row in rows if row[2] is not None]
        live = [(vector, Passage(*fields)) for _, is_live, vector, *fields in changed if is_live]
        vectors = self._read_vectors([vector for vector, _ in live])
        with self.passages.lock:
            shelf.size -= self.passages.remove(shelf_id, [chunk for _, _, _, chunk, *_ in changed])
            if live:
                self.passages.add(shelf_id, [passage for _, passage in live], vectors)
                shelf.size += len(live)
        if len(changed) == _CHUNKS_PER_FETCH and changed[-1][0] < latest:
            # A shelf's own number is above those of its chunks, so the next fetch is sure to come.
            shelf.revision = changed[-1][0]
            return True
        if shelf.size > size:
            # A chunk that was deleted, or moved to another shelf, leaves nothing behind but the count.
            remaining = np.frombuffer(queries.tuples("live_chunks", shelf=shelf_id)[0][0], ">i8")
            with self.passages.lock:
                shelf.size -= self.passages.remove(shelf_id, remaining, invert=True)
        shelf.revision = latest
        return True

    def _read_vectors(self, sent: list[bytes | None]) -> Floats:
        # pgvector sends four bytes, and then the halves.
        nothing = bytes(4 + 2 * self._dimensions)
        halves = np.frombuffer(b"".join(each or nothing for each in sent), ">f2").reshape(-1, 2 + self._dimensions)
        return halves[:, 2:].astype(np.float32)


class Mirror:
    """Holds the copy for the model that serves."""

    def __init__(self) -> None:
        self._copies: dict[int, Copy] = {}

    def copy_for(self, model_id: int, dimensions: int) -> Copy:
        copy = self._copies.get(model_id)
        if copy is None or copy.passages.removed > max(_LEAST_WASTE, len(copy.passages) // 2):
            copy = Copy(model_id, dimensions)
            self._copies = {model_id: copy}
        return copy

    def discard(self) -> None:
        """For when the database may have gone back in time, or holds less than the copy should."""
        self._copies = {}
