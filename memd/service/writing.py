"""Storing and changing memories."""

import functools
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import ParamSpec, TypeVar
from uuid import UUID

import msgspec
import numpy as np

from memd.errors import InvalidParams, MemdError, Paused, Unavailable
from memd.records import GLOBAL_SCOPE, RECORD_KINDS, Json
from memd.service import params
from memd.service.indexing import IndexedText, Indexer, fingerprint, index_texts, one_ahead
from memd.service.judging import judge
from memd.service.nominating import Nominator
from memd.service.reading import fetch
from memd.service.runtime import Caller, Model
from memd.service.validation import accept
from memd.store.database import Queries
from memd.text.comparison import compare

# A group shares one commit. It is small, because other writers to its scopes wait for it.
_GROUP_SIZE = 32
_FIELD_NAMES = ("content", *params.Fields.__struct_fields__)
# How the routine `hold_model` refuses.
_MODEL_CHANGED = "The embedding model changed"

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class Draft:
    """A memory that has been checked and is ready to be stored."""

    fields: Json
    dedup: bool
    redacted: list[str]

    @property
    def scope(self) -> str:
        return str(self.fields.get("scope", GLOBAL_SCOPE))

    @property
    def is_compared(self) -> bool:
        return self.dedup and self.fields.get("kind") not in RECORD_KINDS


@dataclass(frozen=True)
class _Prepared:
    """The slow part of a write, which is done before any lock is taken."""

    draft: Draft
    text: IndexedText
    searched: Json | None


def again_if_model_changed(write: Callable[P, T]) -> Callable[P, T]:
    """A switch of model can end between a write's embedding and its transaction, which then writes nothing."""

    @functools.wraps(write)
    def repeating(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return write(*args, **kwargs)
        except Unavailable as error:
            if not error.message.startswith(_MODEL_CHANGED):
                raise
        return write(*args, **kwargs)

    return repeating


@again_if_model_changed
def store(caller: Caller, given: params.Store) -> Json:
    draft = _draft(caller, given, [])
    model, (prepared,) = _prepare(caller, [draft], Indexer([draft.fields["content"]]))
    with caller.writing(draft.scope) as queries:
        return _write(queries, model, prepared)


def store_many(caller: Caller, given: params.StoreMany) -> Json:
    results: dict[int, Json] = {}
    drafts: dict[int, Draft] = {}
    for place, item in enumerate(given.items):
        try:
            drafts[place] = _draft(caller, *accept(caller.runtime.config, item, params.Store))
        except MemdError as error:
            results[place] = _failure(place, error, given.atomic)
    groups = list(_groups(drafts, len(given.items) if given.atomic else _GROUP_SIZE))
    indexers = [Indexer([draft.fields["content"] for draft in group.values()]) for group in groups]
    for group, indexer in zip(groups, one_ahead(indexers, caller.model), strict=True):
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


def update(caller: Caller, given: params.Update) -> Json:
    fields = _fields(caller, given)
    if not fields:
        raise InvalidParams("Give at least one field to change, such as `content`.")
    if str(given.id) in fields.get("based_on", ()):
        raise InvalidParams("`based_on` must not name the memory itself.")
    return {"memory": change(caller, given.id, fields, "update", given.reason, given.expected_version)}


def feedback(caller: Caller, given: params.Feedback) -> Json:
    with caller.queries() as queries:
        return {"memory": queries.value("give_feedback", id=given.id, helpful=given.helpful, note=given.note)}


@again_if_model_changed
def change(
    caller: Caller, memory_id: UUID, fields: Json, action: str, reason: str | None, expected_version: int | None = None
) -> Json:
    model = caller.model()
    text = index_texts(model, [fields["content"]])[0] if "content" in fields else None
    caller.count_day_of_use()
    with caller.queries() as queries:
        scope = fetch(queries, memory_id)["scope"]
    nominator = Nominator(caller, model, [fields.get("scope") or scope])
    with caller.writing(scope) as queries:
        changed = queries.value(
            "update_memory",
            id=memory_id,
            fields=fields,
            passages=text and text.passages,
            embeddings=text and text.embeddings,
            model=model.id,
            expected_version=expected_version,
            action=action,
            reason=reason,
        )
        if changed:
            # A memory that was only reworded or moved keeps its age, and one given a date has that.
            is_dated = action == "update" and "created_at" in fields
            if not is_dated and compare(changed["before"], changed["content"]).relation != "same":
                queries.run("note_statement", id=memory_id)
            terms, vector = changed["terms"], changed["embedding"] and np.array(changed["embedding"], np.float32)
            searched = nominator.search(changed["shelf"], terms, vector)
            neighbours = queries.value(
                "neighbours", id=memory_id, terms=terms, embedding=vector, model=model.id, searched=searched
            )
            verdicts = judge(model, changed["content"], changed["subject"], neighbours)
            for verdict in verdicts:
                # Both ids are in use, so an edit into a repeat is put to the user instead of merged.
                if verdict["relation"] == "same":
                    verdict.update(relation="changed", reason="both say the same")
            queries.run("apply_verdicts", id=memory_id, verdicts=verdicts)
        return fetch(queries, memory_id)


def as_bytea(data: bytes | None) -> str | None:
    """The form in which bytes travel inside JSON to Postgres."""
    return None if data is None else "\\x" + data.hex()


def _fields(caller: Caller, given: params.Store | params.Update) -> Json:
    """The memory's fields that the caller gave, as the database takes them."""
    fields = {name: value for name, value in msgspec.to_builtins(given).items() if name in _FIELD_NAMES}
    for name in ("created_at", "expires_at"):
        if fields.get(name) is not None:
            fields[name] = caller.time(name, fields[name]).isoformat()
    if fields.get("created_at") is None:
        fields.pop("created_at", None)
    for name in {"tags", "based_on"} & fields.keys():
        fields[name] = list(dict.fromkeys(fields[name]))
    if fields.get("sensitive") is not None:
        fields["sensitive"] = as_bytea(caller.runtime.cipher.encrypt(fields["sensitive"]))
    if "content" in fields:
        fields["fingerprint"] = fingerprint(fields["content"])
    return fields


def _draft(caller: Caller, given: params.Store, redacted: list[str]) -> Draft:
    return Draft(_fields(caller, given) | {"id": given.id and str(given.id)}, given.dedup, redacted)


def _prepare(caller: Caller, drafts: list[Draft], indexer: Indexer) -> tuple[Model, list[_Prepared]]:
    model = caller.model()
    caller.count_day_of_use()
    texts = indexer.take(model)
    nominator = Nominator(caller, model, (draft.scope for draft in drafts if draft.is_compared))

    def search(draft: Draft, text: IndexedText) -> Json:
        shelf = nominator.shelf(draft.scope, draft.fields.get("visibility", "shared"))
        return nominator.search(shelf, text.passages[0]["terms"], text.embeddings[0])

    return model, [
        _Prepared(draft, text, search(draft, text) if draft.is_compared else None)
        for draft, text in zip(drafts, texts, strict=True)
    ]


def _write(queries: Queries, model: Model, prepared: _Prepared) -> Json:
    draft, text = prepared.draft, prepared.text

    def attempt(verdicts: list[Json] | None) -> Json:
        result: Json = queries.value(
            "store_memory",
            fields=draft.fields,
            passages=text.passages,
            embeddings=text.embeddings,
            model=model.id,
            dedup=draft.dedup,
            searched=prepared.searched,
            verdicts=verdicts,
        )
        return result

    result = attempt(None)
    if "neighbours" in result:
        result = attempt(judge(model, draft.fields["content"], draft.fields.get("subject"), result["neighbours"]))
    return result | {"redacted": draft.redacted}


def _groups(drafts: dict[int, Draft], size: int) -> Iterator[dict[int, Draft]]:
    places = list(drafts)
    for start in range(0, len(places), max(1, size)):
        yield {place: drafts[place] for place in places[start : start + size]}


@again_if_model_changed
def _write_group(caller: Caller, group: dict[int, Draft], indexer: Indexer, atomic: bool) -> dict[int, Json]:
    model, prepared = _prepare(caller, list(group.values()), indexer)
    results = {}
    scopes = [draft.scope for draft in group.values()]
    with caller.writing(min(scopes)) as queries:
        queries.run("lock_scopes", model=model.id, scopes=scopes)
        # A savepoint for each item is a third of its cost, so there are none unless one is refused.
        with suppress(MemdError), queries.transaction():
            return {place: _write(queries, model, each) for place, each in zip(group, prepared, strict=True)}
        for place, each in zip(group, prepared, strict=True):
            try:
                with queries.transaction():
                    results[place] = _write(queries, model, each)
            except MemdError as error:
                results[place] = _failure(place, error, atomic)
    return results


def _failure(place: int, error: MemdError, atomic: bool) -> Json:
    if atomic:
        raise type(error)(f"`items[{place}]`: {error.message} No item was stored.")
    return {"error": {"code": error.code, "message": error.message}}
