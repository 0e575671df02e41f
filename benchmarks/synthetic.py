"""Fills a scope with synthetic memories, straight in the database, because embedding so many takes too long.

Each vector is a real one plus noise, so they form clusters where queries land. The text is real words drawn by
Zipf's law, and has nothing to do with the vector.
"""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import psycopg
from pgvector import HalfVector
from pgvector.psycopg import register_vector

from memd.paths import Home
from memd.postgres.programs import SUPERUSER
from memd.store import embedded
from memd.store.sql import named_queries
from memd.text.terms import TERMS_VERSION, term_counts

_SQL = named_queries(Path(__file__).with_suffix(".sql").read_text(encoding="utf-8"))
_CLUSTERS = 20_000
# Leaves a cosine of 0.8 with the cluster's centre.
_NOISE = 0.75
_BLOCK = 20_000


def tags_for(number: int) -> list[str]:
    return ["tenth"] * (number % 10 == 0) + ["hundredth"] * (number % 100 == 1)


def add(home: Path, scope: str, count: int, sentences: list[str]) -> None:
    random = np.random.default_rng(0)
    words = [word for word, _ in Counter(re.findall(r"[a-z]{2,}", " ".join(sentences).lower())).most_common()]
    odds = 1 / np.arange(1, len(words) + 1)
    with psycopg.connect(embedded.address(Home(home).postgres_sockets, SUPERUSER), autocommit=True) as connection:
        register_vector(connection)
        found = connection.execute(_SQL["sample_vectors"], {"count": _CLUSTERS})
        centres = np.stack([vector.to_numpy() for (vector,) in found]).astype(np.float32)
        connection.execute(_SQL["begin"])
        for start in range(0, count, _BLOCK):
            size = min(_BLOCK, count - start)
            vectors = centres[random.integers(len(centres), size=size)]
            vectors += random.normal(0, _NOISE / np.sqrt(centres.shape[1]), vectors.shape)
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
            drawn = random.choice(len(words), (size, 24), p=odds / odds.sum())
            with connection.cursor().copy(_SQL["stage"]) as copy:
                copy.set_types(["text", "text[]", "int8[]", "int2[]", "halfvec"])
                for number, (vector, choices) in enumerate(zip(vectors, drawn, strict=True)):
                    text = " ".join(words[choice] for choice in choices[: random.integers(6, 25)])
                    counts = term_counts(text)
                    copy.write_row((text, tags_for(number), list(counts), list(counts.values()), HalfVector(vector)))
            connection.execute(_SQL["insert_staged"], {"scope": scope, "terms_version": TERMS_VERSION})
        connection.execute(_SQL["settle"])
