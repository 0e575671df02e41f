"""Tunes the default model to find the note that a question or a task is after. tools/fit_tuning.py fits tuning.npz.

That file has a change for each of the model's matrices, as two thin factors. They are multiplied out and added when the
model is loaded, so the tuned model is as fast and as small as the published one, and needs no download of its own.
"""

import hashlib
import io
from functools import cache
from pathlib import Path

import numpy as np

from memd.errors import Unavailable
from memd.models import registry
from memd.models.conversion import LARGEST_WEIGHT

FACTORS = Path(__file__).with_name("tuning.npz")


@cache
def _factors() -> bytes:
    """Read once, so that an upgrade under a running daemon cannot give two of its sessions different tunings."""
    try:
        return FACTORS.read_bytes()
    except OSError as error:
        raise Unavailable(f"memd's own file {FACTORS} cannot be read: {error.strerror}. Install memd again.") from None


@cache
def tuning_for(name: str, revision: str, weights: str | None) -> str | None:
    """The digest of the tuning that this release has for these weights, if it has one."""
    if not registry.is_default(name, revision, weights):
        return None
    return hashlib.sha256(_factors()).hexdigest()[:12]


def tuned(graph: Path) -> bytes:
    """The file is pinned, so a matrix is known by where its bytes start. Parsing it would take the `onnx` package
    into the daemon."""
    content = bytearray(graph.read_bytes())
    with np.load(io.BytesIO(_factors())) as factors:
        for start in factors["starts"].tolist():
            change = factors[f"down{start}"].astype(np.float32) @ factors[f"up{start}"].astype(np.float32)
            matrix = np.frombuffer(content, np.int8, change.size, start).reshape(change.shape)
            matrix[:] = np.rint(matrix + change).clip(-LARGEST_WEIGHT, LARGEST_WEIGHT)
    return bytes(content)
