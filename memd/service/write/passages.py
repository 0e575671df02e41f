"""Prepares a text for the index. This is the slow part of a write, so it happens before any lock is taken."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass

from memd.models.encoder import Floats
from memd.service.model_switch.state import Model
from memd.store.database import JsonList
from memd.text.passages import describe_passage, passages


@dataclass(frozen=True)
class IndexedText:
    passages: JsonList
    embeddings: Floats


def index_texts(model: Model, texts: Sequence[str]) -> list[IndexedText]:
    spans = [passages(text, model.embedder.encoder.count_tokens) for text in texts]
    pieces = [text[start:stop] for text, own in zip(texts, spans, strict=True) for start, stop in own]
    vectors = model.embedder.passages(pieces)
    indexed, first = [], 0
    for text, own in zip(texts, spans, strict=True):
        described = JsonList(
            {"start": start, "stop": stop, **describe_passage(text[start:stop])} for start, stop in own
        )
        indexed.append(IndexedText(described, vectors[first : first + len(own)]))
        first += len(own)
    return indexed


class Indexer:
    """Texts whose indexing can be done ahead of its use."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = texts
        self._ready: dict[int, list[IndexedText]] = {}

    def prepare(self, model: Model) -> None:
        self._ready[model.id] = index_texts(model, self._texts)

    def take(self, model: Model) -> list[IndexedText]:
        return self._ready.pop(model.id, None) or index_texts(model, self._texts)


def one_ahead(indexers: Sequence[Indexer], model: Callable[[], Model]) -> Iterator[Indexer]:
    """Prepares each while the one before it is in use, so that the model and the database work at once.

    A failure here is not lost: `take` meets it again.
    """

    def prepare(indexer: Indexer) -> None:
        indexer.prepare(model())

    with ThreadPoolExecutor(1, "indexer") as pool:
        prepared = [pool.submit(prepare, indexer) for indexer in indexers[:1]]
        for place, indexer in enumerate(indexers, 1):
            wait(prepared)
            prepared = [pool.submit(prepare, following) for following in indexers[place : place + 1]]
            yield indexer
