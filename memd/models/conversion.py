"""Converts a model that is published only as safetensors, and keeps the result beside the Hugging Face cache."""

import subprocess
import sys
import tempfile
from pathlib import Path

from memd.errors import Unavailable
from memd.models import registry
from memd.models.files import ModelFiles, Progress
from memd.paths import sync

# Raise this when `bert_graph` builds something else.
_FORMAT = 1
# Without VNNI, x86 adds pairs of products in 16 bits, which weights past 64 can overflow.
LARGEST_WEIGHT = 64


def converted_path(model: ModelFiles) -> Path:
    from huggingface_hub.constants import HF_ASSETS_CACHE

    return Path(HF_ASSETS_CACHE, "memd", f"{model.revision}-{_FORMAT}.onnx")


def convert(model: ModelFiles, progress: Progress) -> None:
    """Raises ValueError if the model's files are at fault."""
    progress(f"Converting {Path(model.name).name}", 0, 0)
    target = converted_path(model)
    # In a child, because it needs several times the model's size, and a process keeps much of what it frees.
    command = [sys.executable, "-P", "-m", "memd.models.bert_graph", str(model.weights)]
    if (pinned := registry.pinned(model.name)) and pinned.layers:
        command.append(str(pinned.layers))
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch, Path(scratch, "part").open("wb") as part:
            child = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=part, stderr=subprocess.PIPE)
            _check(model, child)
            sync(part.fileno())
            Path(part.name).replace(target)
    except OSError as error:
        raise Unavailable(
            f"Cannot keep the converted {model.name} in {target.parent}: {error.strerror}. "
            "Set HF_ASSETS_CACHE to a folder that has room for it."
        ) from None


def _check(model: ModelFiles, child: subprocess.CompletedProcess[bytes]) -> None:
    last_line = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    if child.returncode < 0 or last_line.startswith(("OSError", "MemoryError")):
        raise Unavailable(f"Converting {model.name} was cut short. Check the free memory and disk, and try again.")
    if child.returncode:
        raise ValueError(f"converting it failed with {last_line}")
