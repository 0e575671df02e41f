"""The names that files use for memd's fields."""

import re
from collections.abc import Iterable
from functools import lru_cache

# Where a record has several names for one field, the earliest here is the field and the others are metadata.
_SYNONYMS = {
    "content": "content memory text memory_text page_content note fact body observation message notes memories",
    "created_at": "created_at created created_on date_created creation_date create_time timestamp datetime date time",
    "expires_at": "expires_at expires expiry expiration expiration_date expiry_date expires_on valid_until",
    "tags": "tags tag labels categories category keywords",
    "kind": "kind memory_type type",
    "metadata": "metadata meta",
    "session": "session session_id run_id",
    "state": "state",
    **{name: name for name in ("scope", "importance", "confidence", "pinned", "visibility")},
    **{name: name for name in ("subject", "task", "reasoning", "sensitive")},
}
_FIELDS = {synonym.replace("_", ""): field for field, synonyms in _SYNONYMS.items() for synonym in synonyms.split()}
_RANKS = {spelling: rank for rank, spelling in enumerate(_FIELDS)}
NO_CONTENT = "Call it content, text, memory or note."


def fields_named(names: Iterable[str]) -> dict[str, str]:
    """For each field that is among the names, the name that it has there."""
    known = sorted((name for name in names if _bare(name) in _FIELDS), key=lambda name: _RANKS[_bare(name)])
    found: dict[str, str] = {}
    for name in known:
        found.setdefault(_FIELDS[_bare(name)], name)
    return found


def snake_case(name: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", name.lower()))


@lru_cache(maxsize=1024)
def _bare(name: str) -> str:
    return snake_case(name).replace("_", "")
