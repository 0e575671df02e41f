"""Prepares a text for the index. This is the slow part of a write, so it happens before any lock is taken."""

import hashlib
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from memd.models.encoder import Floats
from memd.service.runtime import Model
from memd.store.database import JsonList
from memd.text.chunks import passages
from memd.text.terms import term_counts


@dataclass(frozen=True)
class IndexedText:
    passages: JsonList
    embeddings: Floats


def fingerprint(content: str) -> str:
    """Equal for exact repeats, in the form that Postgres reads as bytea."""
    return "\\x" + hashlib.sha256(unicodedata.normalize("NFC", content.strip()).encode()).hexdigest()[:32]


def index_texts(model: Model, texts: Sequence[str]) -> list[IndexedText]:
    spans = [passages(text, model.embedder.encoder.count_tokens) for text in texts]
    pieces = [text[start:stop] for text, own in zip(texts, spans, strict=True) for start, stop in own]
    vectors = model.embedder.passages(pieces)
    indexed, first = [], 0
    for text, own in zip(texts, spans, strict=True):
        described = JsonList()
        for start, stop in own:
            counts = term_counts(text[start:stop])
            described.append({"start": start, "stop": stop, "terms": list(counts), "counts": list(counts.values())})
        indexed.append(IndexedText(described, vectors[first : first + len(own)]))
        first += len(own)
    return indexed
