"""The agent name that a bridge acts under."""

import re

from memd.records import OWNER

_RESERVED = (OWNER, "memd")
_LONGEST = 100
_UNNAMED = "mcp-client"


def is_usable_name(name: str) -> bool:
    return bool(name.strip()) and len(name) <= _LONGEST and name.isprintable() and name not in _RESERVED


def agent_name(client_name: str | None) -> str:
    """A client's name in a form that is easy to type: "Visual Studio Code" becomes visual-studio-code."""
    name = "-".join(re.findall(r"[\w.]+", (client_name or "").lower()))[:_LONGEST]
    return name if is_usable_name(name) else _UNNAMED
