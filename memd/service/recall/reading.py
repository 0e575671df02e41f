"""The one statement that ends every search: it checks access, returns the texts, and logs the read."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from memd.index.keywords import Shelf
from memd.records import Json
from memd.service.filters import CompiledFilter
from memd.store.database import Queries

_LEFT_OUT_IF_NULL = ("disputed_by", "user", "project")


class OutOfDate(Exception):
    """The index was searched as last seen, and the database has moved on. Nothing was read or logged."""


class Read(NamedTuple):
    memories: list[Json]
    # By id.
    strengths_before: dict[str, float]


def read_results(
    queries: Queries,
    ids: Collection[str],
    wanted: CompiledFilter,
    asked: Json | None,
    reinforced: Collection[str] = (),
    searched: Sequence[Shelf] | None = None,
) -> Read:
    """In order, those that still pass the filter. `searched` are the shelves that the database has yet to confirm."""
    revisions = (number for shelf in searched or () for number in (shelf.id, shelf.revision, shelf.pair_revision))
    ((memories, were_reinforced),) = queries.tuples(
        "read_results",
        ids=_as_array(ids),
        wanted=wanted,
        reinforced=_as_array(reinforced),
        asked=asked,
        searched=None if searched is None else _as_array(revisions),
    )
    if memories is None:
        raise OutOfDate
    read = Read(memories, {memory["id"]: memory["strength"] for memory in memories})
    for memory in memories:
        for name in _LEFT_OUT_IF_NULL:
            if memory[name] is None:
                del memory[name]
        if memory["id"] in were_reinforced:
            memory |= {"strength": 1.0, "recall_count": memory["recall_count"] + 1}
    return read


def _as_array(values: Iterable[str | int]) -> str:
    """Only for ids and numbers, which need no quotes. The driver takes several times as long over a list."""
    return "{" + ",".join(map(str, values)) + "}"
