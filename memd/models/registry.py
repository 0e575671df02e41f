"""The models that memd knows by a short name."""

import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class KnownModel:
    alias: str
    name: str
    # These two are pinned, so that every installation makes the vectors that were measured. A repository may offer
    # several weights files, whose vectors differ.
    revision: str
    weights: str
    about: str
    # Of a model that is converted: how many of its layers are kept, if not all.
    layers: int | None = None

    def is_called(self, name: str) -> bool:
        return name.lower() in (self.alias, self.name.lower(), self.name.lower().partition("/")[2])


DEFAULT = KnownModel(
    "default",
    "Xenova/all-MiniLM-L6-v2",
    "751bff37182d3f1213fa05d7196b954e230abad9",
    "onnx/model_quantized.onnx",
    "English, tuned for notes, the fastest; 23 MB",
)
E5 = KnownModel(
    "e5",
    "intfloat/e5-small-v2",
    "ffb93f3bd4047442299a41ebb6fa998a38507c52",
    "model.safetensors",
    "English, half as fast; 134 MB",
)
MULTILINGUAL = KnownModel(
    "multilingual",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    "model.safetensors",
    "About 50 languages, also one against another; 480 MB",
)
RERANKER = KnownModel(
    "reranker",
    "cross-encoder/ms-marco-MiniLM-L6-v2",
    "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    "model.safetensors",
    "English; 91 MB",
)
ENTAILMENT = KnownModel(
    "entailment",
    "cross-encoder/nli-MiniLM2-L6-H768",
    "b95119ce93d3e065de6214e38cd4a97b0f2f2c6d",
    "model.safetensors",
    "English; 330 MB",
    layers=4,
)
EMBEDDERS = (DEFAULT, E5, MULTILINGUAL)


def is_default(name: str, revision: str, weights: str | None) -> bool:
    """Whether these are the very weights that are pinned for the default model."""
    return (name, revision, weights) == (DEFAULT.name, DEFAULT.revision, DEFAULT.weights)


def is_folder(name: str) -> bool:
    return name.startswith(("/", "~", "."))


def full_name(name: str, base: Path) -> str:
    """Expand a short name, or make a folder's path absolute."""
    if is_folder(name):
        return str((base / os.path.expanduser(name)).resolve())  # noqa: PTH111 - Path's raises for an unknown user
    return next((known.name for known in EMBEDDERS if known.is_called(name)), name)


def pinned(name: str) -> KnownModel | None:
    return next((known for known in (*EMBEDDERS, RERANKER, ENTAILMENT) if name == known.name), None)
