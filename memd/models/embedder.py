"""Turns text into unit vectors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from memd.models.encoder import Encoder, Floats


@dataclass(frozen=True)
class Recipe:
    """Everything that decides which vector a text gets. Vectors of two recipes are never compared."""

    name: str
    revision: str
    pooling: str
    query_prefix: str
    passage_prefix: str


def recipe_for(encoder: Encoder) -> Recipe:
    model = encoder.files
    pooling = "cls" if model.settings("1_Pooling/config.json").get("pooling_mode_cls_token") else "mean"
    prompts = model.settings("config_sentence_transformers.json").get("prompts") or {}
    # The E5 family needs its prefixes, and says so only in its model cards.
    if not prompts and "e5" in model.name.lower().rpartition("/")[2].split("-"):
        prompts = {"query": "query: ", "passage": "passage: "}
    passage_prefix = prompts.get("passage") or prompts.get("document", "")
    return Recipe(model.name, model.revision, pooling, prompts.get("query", ""), passage_prefix)


class Embedder:
    def __init__(self, encoder: Encoder, recipe: Recipe) -> None:
        self.encoder = encoder
        self.recipe = recipe

    def queries(self, texts: Sequence[str]) -> Floats:
        # One at a time: with int8 weights a vector depends slightly on its batch.
        return np.concatenate([self._embed([text], self.recipe.query_prefix) for text in texts])

    def passages(self, texts: Sequence[str]) -> Floats:
        return self._embed(texts, self.recipe.passage_prefix)

    def _embed(self, texts: Sequence[str], prefix: str) -> Floats:
        windows = [(index, window) for index, text in enumerate(texts) for window in self._windows(text)]
        sums: dict[int, Floats] = {}
        for position, output in self.encoder.run([self.encoder.encode(prefix + text) for _, text in windows]):
            if output.ndim == 2:
                output = output[0].copy() if self.recipe.pooling == "cls" else output.mean(axis=0)
            index = windows[position][0]
            sums[index] = sums[index] + output if index in sums else output
        vectors = np.stack([sums[index] for index in range(len(texts))])
        unit: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        return unit

    def _windows(self, text: str) -> list[str]:
        """Halve a text until the model can read each part whole. The parts' vectors are then averaged."""
        room = self.encoder.max_tokens - 32
        if len(text) < 100 or self.encoder.count_tokens(text) <= room:
            return [text]
        middle = len(text) // 2
        return self._windows(text[:middle]) + self._windows(text[middle:])
