"""Finds a model's files, in a folder or in the Hugging Face cache, and downloads them once."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from memd.errors import Unavailable
from memd.models import registry
from memd.records import Json

# What is being done, how much is done, and how much there is in all.
Progress = Callable[[str, int, int], None]

# In order of preference.
WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
SETTINGS = ("config.json", "1_Pooling/config.json", "config_sentence_transformers.json")
TOKENIZER = "tokenizer.json"


@dataclass(frozen=True)
class ModelFiles:
    name: str
    revision: str
    folder: Path
    weights: Path

    def settings(self, file: str) -> Json:
        path = self.folder / file
        return dict(json.loads(path.read_bytes())) if path.exists() else {}


def on_disk(name: str, revision: str | None) -> ModelFiles | None:
    """Look for a model without using the network."""
    if registry.is_folder(name):
        folder = Path(name)
        weights = _weights_in(folder)
        if weights is None:
            raise Unavailable(f"{folder} is not a model: it needs {TOKENIZER} and one of {', '.join(WEIGHTS)}.")
        # A folder has no revision, and its files can be swapped, so their digest stands in.
        with weights.open("rb") as stream:
            return ModelFiles(name, hashlib.file_digest(stream, "sha256").hexdigest()[:40], folder, weights)
    if revision is None:
        return None
    from huggingface_hub.constants import HF_HUB_CACHE

    folder = Path(HF_HUB_CACHE, "models--" + name.replace("/", "--"), "snapshots", revision)
    weights = _weights_in(folder)
    return ModelFiles(name, revision, folder, weights) if weights else None


def download(name: str, revision: str | None, progress: Progress, *, again: bool = False) -> ModelFiles:
    from huggingface_hub import HfApi, hf_hub_download

    try:
        info = HfApi().model_info(name, revision=revision, timeout=30)
        offered = {file.rfilename for file in info.siblings or ()}
        weights = next((file for file in WEIGHTS if file in offered), None)
        if weights is None or TOKENIZER not in offered:
            raise Unavailable(f"{name} is not usable: it needs {TOKENIZER} and one of {', '.join(WEIGHTS)}.")
        bar = _reporting_bar(f"Downloading {name}", progress)
        # The weights come last, so that their presence means that the download is whole.
        for file in (*(file for file in SETTINGS if file in offered), TOKENIZER, weights):
            hf_hub_download(name, file, revision=info.sha, force_download=again, tqdm_class=bar)
    except Unavailable:
        raise
    except Exception as error:
        raise Unavailable(
            f"Cannot download the model {name} from Hugging Face ({type(error).__name__}). Check its name "
            "and the network, or set `model` in config.toml to a folder that holds it."
        ) from None
    files = on_disk(name, info.sha)
    assert files
    return files


def _weights_in(folder: Path) -> Path | None:
    if not (folder / TOKENIZER).exists():
        return None
    return next((folder / file for file in WEIGHTS if (folder / file).exists()), None)


def _reporting_bar(task: str, progress: Progress) -> Any:
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[type-arg]
        monitor_interval = 0

        def __init__(self, **options: Any) -> None:
            options.update(disable=False, leave=False)
            super().__init__(**options)

        def display(self, *_: Any, **__: Any) -> Any:
            progress(task, int(self.n), int(self.total or 0))

    return Bar
