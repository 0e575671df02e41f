"""The part of the store that one recall searches."""

from datetime import datetime

import numpy as np

from memd.index.keywords import Keywords, weigh
from memd.index.passages import LABELS, Narrowing
from memd.records import Json
from memd.service.mirror import Copy
from memd.service.runtime import Caller
from memd.store.database import Queries

# The parts of a filter that the index can apply by itself.
_INDEXED = {"scope", "except_scope", "state", "tags", "since", "until", *LABELS}


class Extent:
    """Making one brings the index up to date with its shelves. If that will take long, the database is searched."""

    def __init__(self, caller: Caller, queries: Queries, copy: Copy, wanted: Json) -> None:
        self.copy = copy
        self.filter = wanted
        self.is_live = wanted["state"] == ["active"] and "as_of" not in wanted
        self.shelves = queries.rows(
            "searched_shelves", scopes=wanted.get("scope"), except_scopes=wanted.get("except_scope", [])
        )
        self._is_copied = not copy.is_far_behind(self.shelves)
        if self._is_copied:
            copy.catch_up(queries, self.shelves)
        else:
            copy.catch_up_in_background(caller.queries, self.shelves)
        # The index holds live memories alone.
        self.is_indexed = self.is_live and self._is_copied
        self._positions = None
        if self.is_indexed and not wanted.keys() <= _INDEXED:
            self._positions = np.frombuffer(queries.tuples("matching_positions", filter=wanted)[0][0], ">i8")

    def keywords(self, queries: Queries, terms: list[int]) -> Keywords:
        if self._is_copied:
            with self.copy.passages.lock:
                return self.copy.passages.keywords(self.shelves, terms)
        held = queries.tuples("count_holders", shelves=[shelf["id"] for shelf in self.shelves], terms=terms)
        return weigh(self.shelves, dict.fromkeys(terms, 0) | dict(held))

    def subjects_among(self, queries: Queries, names: list[str]) -> list[str]:
        if self.is_indexed:
            with self.copy.passages.lock:
                names = self.copy.passages.labels_among("subject", names)
        return queries.values("subjects_among", names=names, wanted=self.filter) if names else []

    def narrowing(self, wanted: Json) -> Narrowing:
        """The filter, or a narrower one, as the index takes it."""
        since, until = (
            datetime.fromisoformat(wanted[end]).timestamp() if end in wanted else None for end in ("since", "until")
        )
        labels = {name: wanted[name] for name in LABELS if name in wanted}
        return Narrowing(labels, wanted.get("tags", []), since, until, self._positions)
