"""Storing many memories in one call."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import groupby
from typing import Annotated, Any

from memd.errors import MemdError, Paused, Unavailable
from memd.records import Json
from memd.service.caller import Caller
from memd.service.model_switch.state import Model
from memd.service.protocol.method import method
from memd.service.protocol.params import Params, doc
from memd.service.protocol.validation import accept
from memd.service.write.passages import Indexer, passages_by_place
from memd.service.write.prepare import again_if_model_changed
from memd.service.write.store import Draft, Prepared, Store, Write, as_draft, prepare_drafts
from memd.store.database import JsonList, Queries

# A group shares one commit. It is small, because other writers to its scopes wait for it.
_GROUP_SIZE = 32
# One that is not judged now is written in a fraction of the time.
_UNJUDGED_GROUP_SIZE = 200
# With one, the model would stand still while its texts are cut into tokens and terms.
_GROUPS_AHEAD = 2

# By their places in the call.
Group = dict[int, Draft]


class StoreMany(Params, kw_only=True):
    items: Annotated[list[Any], doc("Each is the parameters of one `memory.store`.")]
    atomic: Annotated[bool, doc("Store all or nothing: the first bad item fails the whole call.")] = False
    judge_later: Annotated[
        bool, doc("Look only for exact repeats now, and judge in the background. This is several times as fast.")
    ] = False


@method(
    "memory.store_many",
    access="anyone",
    resend="if_recognised",
    result="`{results}`: for each item, a store result or `{error: {code, message}}`",
)
def store_many(caller: Caller, given: StoreMany) -> Json:
    """Stores memories in order, so a later item can repeat or correct an earlier one."""
    results: dict[int, Json] = {}
    for group, indexer in _indexed_ahead(caller, _groups(caller, given, results)):
        try:
            results |= _write_group(caller, group, indexer, given.atomic)
        except MemdError as error:
            # Once some are committed, the caller must learn which.
            if given.atomic or not any("memory" in result for result in results.values()):
                raise
            results |= {place: _failure(place, error, atomic=False) for place in group}
    if results and all(result.get("error", {}).get("code") == Paused.code for result in results.values()):
        raise Paused(results[0]["error"]["message"])
    return {"results": [results[place] for place in range(len(given.items))]}


def _groups(caller: Caller, given: StoreMany, failures: dict[int, Json]) -> Iterator[Group]:
    """The items are checked as they are needed, so that the model need not wait for the last."""
    group: Group = {}
    size = _UNJUDGED_GROUP_SIZE
    for place, item in enumerate(given.items):
        try:
            group[place] = as_draft(caller, *accept(caller.runtime.config, item, Store), given.judge_later)
        except MemdError as error:
            failures[place] = _failure(place, error, given.atomic)
            continue
        size = _GROUP_SIZE if group[place].is_judged_now else size
        if len(group) >= size and not given.atomic:
            yield group
            group, size = {}, _UNJUDGED_GROUP_SIZE
    if group:
        yield group


def _indexed_ahead(caller: Caller, groups: Iterable[Group]) -> Iterator[tuple[Group, Indexer]]:
    """Prepares the next groups while one is written, so that the model and the database work at once.

    A failure here is not lost: `Indexer.take` meets it again.
    """

    def prepare(group: Group) -> tuple[Group, Indexer]:
        indexer = Indexer([draft.fields["content"] for draft in group.values()])
        with suppress(MemdError):
            indexer.prepare(caller.runtime.serving_model())
        return group, indexer

    with ThreadPoolExecutor(_GROUPS_AHEAD, "indexer") as pool:
        coming: deque[Future[tuple[Group, Indexer]]] = deque()
        for group in groups:
            coming.append(pool.submit(prepare, group))
            if len(coming) > _GROUPS_AHEAD:
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()


@again_if_model_changed
def _write_group(caller: Caller, group: Group, indexer: Indexer, atomic: bool) -> dict[int, Json]:
    model, prepared = prepare_drafts(caller, list(group.values()), indexer)
    for each in prepared:
        each.search_now()
    results = {}
    scopes = [draft.scope for draft in group.values()]
    visibilities = [draft.visibility for draft in group.values()]
    with caller.writing(min(scopes), *visibilities) as queries:
        superseded = [each for draft in group.values() for each in draft.fields["supersedes"]]
        queries.run("lock_for_writing", model=model.id, scopes=scopes, visibilities=visibilities, named=superseded)
        # A savepoint for each item is a third of its cost, so there are none unless one is refused.
        try:
            with queries.transaction():
                return dict(zip(group, _write_all(caller, queries, model, prepared), strict=True))
        except Unavailable:
            raise
        except MemdError:
            pass
        for place, each in zip(group, prepared, strict=True):
            try:
                with queries.transaction():
                    results[place] = Write(caller, queries, model, each).in_turn()
            except Unavailable:
                # That is not the item's fault, and a lost connection has taken the earlier ones along.
                raise
            except MemdError as error:
                results[place] = _failure(place, error, atomic)
    return results


def _write_all(caller: Caller, queries: Queries, model: Model, prepared: list[Prepared]) -> Iterator[Json]:
    """In order. Those that need no decision are written together."""
    is_simple = [each.search is None and not each.draft.names_others for each in prepared]
    if any(is_simple):
        items = JsonList(each.draft.identity | {"dedup": each.draft.dedup} for each in prepared)
        is_simple = list(map(min, is_simple, queries.value("are_simply_new", items=items)))
    for together, marked in groupby(zip(is_simple, prepared, strict=True), key=lambda pair: pair[0]):
        run = [each for _, each in marked]
        if not together:
            yield from (Write(caller, queries, model, each).in_turn() for each in run)
            continue
        for start in range(0, len(run), _UNJUDGED_GROUP_SIZE):
            yield from _write_new(queries, model, run[start : start + _UNJUDGED_GROUP_SIZE])


def _write_new(queries: Queries, model: Model, run: list[Prepared]) -> list[Json]:
    results = queries.values(
        "store_new_memories",
        items=JsonList({"fields": each.draft.fields, "is_judged_later": each.is_judged_later} for each in run),
        model=model.id,
        **passages_by_place([each.text for each in run]),
    )
    return [
        result | {"similar": [], "redacted": each.draft.redacted} for result, each in zip(results, run, strict=True)
    ]


def _failure(place: int, error: MemdError, atomic: bool) -> Json:
    if atomic:
        raise type(error)(f"`items[{place}]`: {error.message} No item was stored.")
    return {"error": {"code": error.code, "message": error.message}}
