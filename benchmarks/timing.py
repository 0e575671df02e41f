"""Latency through the socket, beside that of embedding the same text in the same moment."""

import statistics
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from benchmarks.harness import Stopwatch
from memd import Client
from memd.models.embedder import Embedder
from memd.records import Filter


@dataclass
class Timing:
    calls: Stopwatch = field(default_factory=Stopwatch)
    floor: Stopwatch = field(default_factory=Stopwatch)

    def __str__(self) -> str:
        floor = self.floor.median
        return (
            f"median {self.calls.median:.1f} ms ({self.calls.median / floor:.1f} ×), "
            f"p95 {self.calls.p95:.1f} ms ({self.calls.p95 / floor:.1f} ×); floor {floor:.1f} ms"
        )


def time_beside_floor(embedder: Embedder, texts: Iterable[str], call: Callable[[str], object]) -> Timing:
    timing = Timing()
    for text in texts:
        with timing.floor.lap():
            embedder.queries([text])
        with timing.calls.lap():
            call(text)
    return timing


def agreement(client: Client, scope: str, queries: Iterable[str], wanted: Filter) -> float:
    """The share of an exhaustive search's top ten that recall finds. A search of the past is exhaustive."""

    def top_ten(query: str, as_of: datetime | None) -> set[str]:
        options = {"scope": scope, "filter": wanted, "limit": 10, "min_score": 0, "reinforce": False, "as_of": as_of}
        return {memory["id"] for memory in client.call("memory.recall", query=query, **options)["memories"]}

    shares = []
    for query in queries:
        exact = top_ten(query, datetime.now(UTC))
        shares.append(len(exact & top_ten(query, None)) / len(exact))
    return statistics.mean(shares)
