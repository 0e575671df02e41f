"""Finds, in the daemon's index, the chunks that a write is to be compared with."""

from collections.abc import Iterable

from memd.models.encoder import Floats
from memd.records import Json
from memd.service.judging import least_cosine
from memd.service.runtime import Caller, Model

_BY_VECTOR = 10
_BY_TERMS = 6


class Nominator:
    """Make it before the write's transaction. The routine `neighbours` covers whatever is written in between."""

    def __init__(self, caller: Caller, model: Model, scopes: Iterable[str]) -> None:
        self._agent = caller.agent
        self._copy = caller.copy(model)
        self._least_cosine = least_cosine(model)
        self._shelves: list[Json] = []
        if scopes := list(set(scopes)):
            with caller.queries() as queries:
                self._shelves = queries.rows("compared_shelves", scopes=scopes)
                self._copy.catch_up(queries, self._shelves)

    def shelf(self, scope: str, visibility: str) -> Json | None:
        """The shelf that the caller's new memory will be put on, if it exists."""
        wanted = (scope, visibility, self._agent if visibility == "private" else None)
        return next((s for s in self._shelves if (s["scope"], s["visibility"], s["agent"]) == wanted), None)

    def search(self, shelf: Json | None, terms: list[int], vector: Floats | None) -> Json:
        searched: Json = {"least_cosine": self._least_cosine, "by_vector": [], "by_terms": []}
        if shelf is None:
            return searched
        searched |= {"shelf": shelf["id"], "revision": self._copy.revision(shelf["id"])}
        passages = self._copy.passages
        with passages.lock:
            eligible = passages.eligible([shelf["id"]])
            if vector is not None:
                searched["by_vector"] = passages.best_by_vector(vector, eligible, _BY_VECTOR)
            searched["by_terms"] = passages.best_by_terms(passages.keywords([shelf], terms), eligible, _BY_TERMS)
        return searched
