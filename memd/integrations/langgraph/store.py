"""LangGraph's store operations, as calls to the daemon. Each item is one memory."""

import asyncio
import contextlib
import functools
import itertools
import json
import warnings
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from uuid import UUID, uuid5

from langgraph.store.base import BaseStore, GetOp, Item, ListNamespacesOp, Op, PutOp, Result, SearchItem, SearchOp

from memd.client.blocking import Client
from memd.errors import NotFound, Paused, Stale
from memd.ids import personal_id
from memd.integrations.langgraph import filters, values
from memd.records import Filter, Json, Memory, MemoryFields, RecalledMemory
from memd.rpc.framing import MAX_ITEMS

Namespace = tuple[str, ...]

# Stored items are found by ids and tags made from this, so it can never change.
_ID_SPACE = UUID("7d1c5b0e-3f6a-4c29-9a84-52e0b6d7f1a3")
_INDEXED = "langgraph:indexed"


class MemdStore(BaseStore):
    """Keeps items in one scope. `fields` are the paths searched by a query, for a put that names none."""

    supports_ttl = True

    def __init__(self, client: Client, *, scope: str = "langgraph", fields: list[str] | None = None) -> None:
        self._client = client
        self._scope = scope
        self._fields = fields or ["$"]

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """As in LangGraph's own stores, the reads come first, and only the last put of a key counts."""
        ops = list(ops)
        results = [None if isinstance(op, PutOp) else self._read(op) for op in ops]
        for put in {(op.namespace, op.key): op for op in ops if isinstance(op, PutOp)}.values():
            self._write(put)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def _read(self, op: GetOp | SearchOp | ListNamespacesOp) -> Result:
        if isinstance(op, GetOp):
            return self._get(op)
        if isinstance(op, SearchOp):
            return self._search(op)
        return self._list_namespaces(op)

    def _get(self, op: GetOp) -> Item | None:
        # Unlike memory.get, a list leaves out what is deleted or expired.
        for memory in self._client.memories({"ids": [self._id(op.namespace, op.key)]}):
            if op.refresh_ttl:
                self._refresh_ttl(memory)
            return Item(**_item_fields(memory))
        return None

    def _search(self, op: SearchOp) -> list[SearchItem]:
        candidates = self._passing(op)
        ranked: list[RecalledMemory] = []
        if op.query and op.query.strip() and op.limit > 0:
            ids = None
            if op.filter:
                passing = list(candidates)
                candidates, ids = iter(passing), [memory["id"] for memory in passing]
            ranked = self._rank(op.query, op.namespace_prefix, ids, op.offset + op.limit)
        scores = {memory["id"]: memory["score"] for memory in ranked}
        unranked = (memory for memory in candidates if memory["id"] not in scores)
        page = list(itertools.islice(itertools.chain(ranked, unranked), op.offset, op.offset + op.limit))
        if op.refresh_ttl:
            for memory in page:
                self._refresh_ttl(memory)
        return [SearchItem(**_item_fields(memory), score=scores.get(memory["id"])) for memory in page]

    def _passing(self, op: SearchOp) -> Iterator[Memory]:
        for memory in self._client.memories(self._under(op.namespace_prefix)):
            if filters.passes(values.unpack(memory["metadata"]["value"]), op.filter or {}):
                yield memory

    def _rank(self, query: str, prefix: Namespace, ids: list[str] | None, limit: int) -> list[RecalledMemory]:
        """The best indexed items under a prefix, and among `ids` if given."""
        wanted = self._under(prefix)
        wanted["tags"].append(_INDEXED)
        if ids is None:
            return self._client.recall(query, filter=wanted, limit=min(limit, MAX_ITEMS), min_score=0)
        if not ids:
            return []
        if len(ids) <= MAX_ITEMS:
            wanted["ids"] = ids
            return self._client.recall(query, filter=wanted, limit=min(limit, MAX_ITEMS), min_score=0)
        # Too many ids for one call, and the scores of separate calls cannot be compared.
        allowed = set(ids)
        best = self._client.recall(query, filter=wanted, limit=MAX_ITEMS, min_score=0, reinforce=False)
        return [memory for memory in best if memory["id"] in allowed]

    def _list_namespaces(self, op: ListNamespacesOp) -> list[Namespace]:
        in_use = {tuple(memory["metadata"]["namespace"]) for memory in self._client.memories(self._under(()))}
        conditions = op.match_conditions or ()
        fitting = (each for each in in_use if all(filters.fits(each, condition) for condition in conditions))
        return sorted({namespace[: op.max_depth] for namespace in fitting})[op.offset : op.offset + op.limit]

    def _write(self, op: PutOp) -> None:
        memory_id = self._id(op.namespace, op.key)
        if op.value is None:
            with contextlib.suppress(NotFound):
                self._client.forget(memory_id)
            return
        metadata = {"namespace": op.namespace, "key": op.key, "value": values.pack(op.value), "ttl": op.ttl}
        text = values.searchable_text(op.value, self._fields if op.index is None else op.index or [])
        tags = [self._tag(op.namespace[:depth]) for depth in range(len(op.namespace) + 1)]
        fields: MemoryFields = {
            "scope": self._scope,
            # Documents never merge, conflict or fade.
            "kind": "document",
            "tags": [*tags, _INDEXED] if text else tags,
            "metadata": metadata,
            "expires_at": None if op.ttl is None else _in_minutes(op.ttl),
        }
        self._store_or_replace(memory_id, text or "(An item that is not indexed.)", fields)

    def _store_or_replace(self, memory_id: str, content: str, fields: MemoryFields) -> None:
        result = self._client.store(content, id=memory_id, **fields)
        if result["outcome"] == "duplicate":
            if not _is_live(result["memory"]):
                fields["created_at"] = datetime.now(UTC)
            # Updated before it is restored, so that no reader sees the deleted value again.
            if self._client.update(memory_id, content, **fields)["state"] != "active":
                self._client.restore(memory_id)
        if result["redacted"]:
            kinds = ", ".join(result["redacted"])
            warnings.warn(f"memd redacted secrets in an item ({kinds}). See its `secrets` setting.", stacklevel=1)

    def _refresh_ttl(self, memory: Memory) -> None:
        if (minutes := memory["metadata"]["ttl"]) is not None:
            # A newer put has its own expiry, and a pause of writes must not fail a read.
            with contextlib.suppress(Stale, NotFound, Paused):
                self._client.update(memory["id"], expires_at=_in_minutes(minutes), expected_version=memory["version"])

    def _under(self, prefix: Namespace) -> Filter:
        return {"scope": self._scope, "tags": [self._tag(prefix)]}

    def _id(self, namespace: Namespace, key: str) -> str:
        return personal_id(str(uuid5(_ID_SPACE, json.dumps([self._scope, namespace, key]))), self._salt)

    @functools.cached_property
    def _salt(self) -> str | None:
        salt: str | None = self._client.call("id.salt")["salt"]
        return salt

    def _tag(self, prefix: Namespace) -> str:
        # Hashed, so that no label is too long for a tag, and no redaction makes two namespaces one.
        return f"langgraph:{uuid5(_ID_SPACE, json.dumps(prefix))}"


def _item_fields(memory: Memory) -> Json:
    metadata = memory["metadata"]
    return {
        "namespace": tuple(metadata["namespace"]),
        "key": metadata["key"],
        "value": values.unpack(metadata["value"]),
        "created_at": datetime.fromisoformat(memory["created_at"]),
        "updated_at": datetime.fromisoformat(memory["updated_at"]),
    }


def _is_live(memory: Memory) -> bool:
    expiry = memory["expires_at"]
    return memory["state"] == "active" and (expiry is None or datetime.fromisoformat(expiry) > datetime.now(UTC))


def _in_minutes(minutes: float) -> datetime:
    return datetime.now(UTC) + timedelta(minutes=minutes)
