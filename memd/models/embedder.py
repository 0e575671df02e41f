"""Turns text into unit vectors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from memd.errors import Unavailable
from memd.models.encoder import Encoder, Floats, load_encoder
from memd.models.files import WEIGHTS, ModelFiles, Progress
from memd.models.tuning import tuning_for

_KNOWN_MODULES = {"Transformer", "Pooling", "Normalize"}
_KNOWN_POOLINGS: tuple[list[str], ...] = ([], ["pooling_mode_mean_tokens"], ["pooling_mode_cls_token"])


@dataclass(frozen=True)
class Recipe:
    """Everything that decides which vector a text gets. Vectors of two recipes are never compared."""

    name: str
    revision: str
    pooling: str
    query_prefix: str
    passage_prefix: str
    # None in a store from before this was recorded.
    weights: str | None = None
    # The digest of what memd added to those weights, if anything.
    tuning: str | None = None

    @property
    def has_current_tuning(self) -> bool:
        return self.tuning == tuning_for(self.name, self.revision, self.weights)

    @property
    def weights_choices(self) -> Sequence[str]:
        """A store that does not say was embedded with the first of all the usual files that there was."""
        return [self.weights] if self.weights else WEIGHTS


def recipe_for(encoder: Encoder) -> Recipe:
    model = encoder.files
    pooling = "cls" if model.settings("1_Pooling/config.json").get("pooling_mode_cls_token") else "mean"
    prompts = model.settings("config_sentence_transformers.json").get("prompts") or {}
    # The E5 family needs its prefixes, and says so only in its model cards.
    if not prompts and "e5" in model.name.lower().rpartition("/")[2].split("-"):
        prompts = {"query": "query: ", "passage": "passage: "}
    passage_prefix = prompts.get("passage") or prompts.get("document", "")
    query_prefix = prompts.get("query", "")
    return Recipe(model.name, model.revision, pooling, query_prefix, passage_prefix, model.weights_name, encoder.tuning)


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


def load_embedder(name: str, revision: str | None, progress: Progress, choices: Sequence[str] = ()) -> Embedder:
    encoder = load_encoder(name, revision, progress, choices)
    try:
        _check_embeds(encoder.files)
        embedder = Embedder(encoder, recipe_for(encoder))
        embedder.passages(["A trial.", "A longer trial, so that the first is padded."])
    # onnxruntime's errors share no base but Exception.
    except Exception as error:
        raise Unavailable(f"{name} is not usable as an embedding model: {error}") from None
    return embedder


def load_as_stored(name: str, stored: Recipe | None, progress: Progress) -> Embedder:
    """A model that the store has keeps its revision and its weights file, so choosing it again needs no network. Nor
    does it need new vectors, unless its tuning has changed."""
    if stored is None:
        return load_embedder(name, None, progress)
    embedder = load_embedder(name, stored.revision, progress, stored.weights_choices)
    if replace(embedder.recipe, weights=stored.weights) == stored:
        embedder.recipe = stored
    return embedder


def _check_embeds(model: ModelFiles) -> None:
    if any(kind.endswith("Classification") for kind in model.settings("config.json").get("architectures") or ()):
        raise ValueError("it is a classifier or a reranker.")
    modules = {module["type"].rpartition(".")[2] for module in model.settings("modules.json")}
    if unknown := modules - _KNOWN_MODULES:
        raise ValueError(f"it needs a {min(unknown)} module, which memd does not run.")
    pooling = model.settings("1_Pooling/config.json")
    if [mode for mode, is_on in pooling.items() if is_on and mode.startswith("pooling_mode_")] not in _KNOWN_POOLINGS:
        raise ValueError("its pooling is neither the mean nor the first token.")
