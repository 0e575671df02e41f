"""Which calls may be sent again when the connection broke before their answer came."""

import json
from pathlib import Path

from memd.records import VERBATIM_KINDS, Json

# Written by `make reference` from each method's declaration, because a client cannot load the daemon's code.
_RESEND = json.loads(Path(__file__).with_suffix(".json").read_bytes())
LOST_ANSWER = "The daemon went away before it answered, so the call may or may not have taken effect."


def can_resend(method: str, params: Json) -> bool:
    if _RESEND.get(method) == "if_recognised":
        return all(
            isinstance(memory, dict) and _is_recognised_again(memory) for memory in params.get("items", [params])
        )
    return bool(_RESEND.get(method) == "always")


def _is_recognised_again(memory: Json) -> bool:
    if memory.get("id"):
        return True
    return bool(memory.get("dedup", True) and (memory.get("kind") not in VERBATIM_KINDS or memory.get("created_at")))
