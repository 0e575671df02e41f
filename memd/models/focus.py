"""Makes a query's vector point at the note that it is after. tools/fit_focus.py fits focus.json.

A model weighs all the words of "can you add a retry to the webhook" alike, though few of them say which note would
help. The tokens' own vectors show which do. Only queries get a focus, so no stored vector depends on one.
"""

import json
from functools import cache
from importlib.resources import files
from typing import Literal, NamedTuple

import numpy as np

from memd.models.encoder import Floats

# A question is put to memory. A task is a prompt for an agent, which a memory may happen to help with.
Purpose = Literal["question", "task"]
# A focus takes some of every cosine away. At this length a chance match gets as much as without, so one floor serves.
FOCUSED_LENGTH = 1.04


class Focus(NamedTuple):
    # The further a token's vector points this way, the more it counts.
    telling: Floats
    # Towards the notes that are often wanted, and away from what any query resembles.
    shift: Floats

    def pool(self, tokens: Floats) -> Floats:
        weights = np.exp(tokens @ self.telling / np.sqrt(np.einsum("ij,ij->i", tokens, tokens)))
        total = weights @ tokens
        pooled: Floats = total / np.sqrt(total @ total) + self.shift
        return pooled


@cache
def shipped_focus(model_name: str, purpose: Purpose) -> Focus | None:
    """None for a model that has none."""
    fitted = json.loads(files("memd.models").joinpath("focus.json").read_bytes()).get(model_name)
    return fitted and Focus(**{name: np.array(values, np.float32) for name, values in fitted[purpose].items()})
