"""Judges how well passages answer a query, by reading each together with it."""

from collections.abc import Sequence

from memd.models import registry
from memd.models.encoder import Encoder, load_encoder
from memd.models.files import Progress


class Reranker:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder

    def logits(self, query: str, passages: Sequence[str]) -> list[float]:
        """One for each passage, from about -11 for an unrelated one to 11 for a plain answer."""
        outputs = dict(self._encoder.run([self._encoder.encode((query, passage)) for passage in passages]))
        return [float(outputs[position][0]) for position in range(len(passages))]


def load_reranker(progress: Progress) -> Reranker:
    return Reranker(load_encoder(registry.RERANKER.name, None, progress))
