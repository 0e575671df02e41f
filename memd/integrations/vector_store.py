"""A vector store with the calls of SuperAGI's."""

import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypedDict, cast
from uuid import uuid4

from memd.client.blocking import Client
from memd.errors import InvalidParams, MemdError
from memd.records import GLOBAL_SCOPE, Json, NewMemory, RecalledMemory, StoreResult
from memd.rpc.connection import request_line
from memd.text.prompt_block import Entry, Section, as_data, build_block

__all__ = ["Document", "Matches", "MemdVectorStore"]

# A batch is one transaction, and other writers to its scope wait for it.
_BATCH_TEXTS = 100
_BATCH_BYTES = 1 << 20


@dataclass
class Document:
    text_content: str
    metadata: Json


class Matches(TypedDict):
    documents: list[Document]
    search_res: str


class MemdVectorStore:
    """Adds texts to one scope, and searches every memory of that scope."""

    def __init__(self, client: Client, *, scope: str = GLOBAL_SCOPE) -> None:
        self._client = client
        self._scope = scope

    def add_texts(self, texts: Iterable[str], metadatas: Iterable[Json] | None = None) -> list[str]:
        """Store each text as a new memory, and return the ids in order."""
        if isinstance(texts, str):
            raise InvalidParams("`texts` must be a list of strings, not one string.")
        texts = list(texts)
        metadatas = [{} for _ in texts] if metadatas is None else list(metadatas)
        if len(metadatas) != len(texts):
            raise InvalidParams(f"There are {len(texts)} `texts` and {len(metadatas)} `metadatas`. Give one for each.")
        ids: list[str] = []
        try:
            for batch in _batches(map(self._new_memory, texts, metadatas)):
                results = cast(list[StoreResult], self._client.store_many(batch, atomic=True))
                ids += [result["memory"]["id"] for result in results]
        except MemdError as error:
            raise type(error)(_where_it_stopped(error.message, stored=len(ids))) from None
        return ids

    def get_matching_text(self, query: str, top_k: int = 5, metadata: Json | None = None) -> Matches:
        """The `top_k` best matches among the memories whose metadata passes `metadata`."""
        # A vector store returns the nearest texts however far they are, so there is no relevance floor.
        memories = self._client.recall(
            query, filter={"scope": self._scope, "metadata": metadata or {}}, limit=top_k, min_score=0
        )
        documents = [Document(memory["content"], memory["metadata"]) for memory in memories]
        return {"documents": documents, "search_res": _for_prompt(query, memories)}

    def _new_memory(self, text: str, metadata: Json) -> NewMemory:
        # A document never merges or fades, and with an id it can be sent again after a lost connection.
        return {"id": str(uuid4()), "content": text, "metadata": metadata, "scope": self._scope, "kind": "document"}


def _batches(memories: Iterable[NewMemory]) -> Iterator[list[NewMemory]]:
    batch: list[NewMemory] = []
    batch_bytes = 0
    for memory in memories:
        size = len(request_line("memory.store", dict(memory)))
        if batch and (len(batch) == _BATCH_TEXTS or batch_bytes + size > _BATCH_BYTES):
            yield batch
            batch, batch_bytes = [], 0
        batch.append(memory)
        batch_bytes += size
    if batch:
        yield batch


def _where_it_stopped(message: str, stored: int) -> str:
    """The daemon counts within a batch, and the caller within all the texts."""
    problem = re.sub(r"^`items\[(\d+)\]`", lambda found: f"`texts[{stored + int(found[1])}]`", message)
    return f"{problem.removesuffix(' No item was stored.')} The first {stored} texts were stored."


def _for_prompt(query: str, memories: list[RecalledMemory]) -> str:
    entries = [
        Entry(memory["id"], f"Chunk{place}" + (", DISPUTED" if "disputed_by" in memory else ""), memory["content"])
        for place, memory in enumerate(memories)
    ]
    block = build_block([Section("Relevant", entries)], max_tokens=sys.maxsize, count_tokens=len)
    return f"Query: {as_data(query)}\n{block.text}"
