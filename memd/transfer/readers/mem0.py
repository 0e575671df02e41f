"""Reads what mem0's `get_all` returns, saved as JSON."""

import re
from collections.abc import Iterator

from memd.records import Json
from memd.transfer.readers import plain_json
from memd.transfer.source import Entry, Source


def recognises(first: Json) -> bool:
    return "memory" in first and not first.keys().isdisjoint(("hash", "user_id", "agent_id", "run_id"))


def read(source: Source) -> Iterator[Entry]:
    entries = list(plain_json.read(source))
    # A lone user is the owner, whose later corrections have no subject. Several must not be merged.
    has_several_users = len({str(entry.fields["user_id"]) for entry in entries if entry.fields.get("user_id")}) > 1
    for entry in entries:
        fields = plain_json.with_metadata_lifted(entry.fields)
        fields.pop("hash", None)
        if has_several_users:
            fields["subject"] = fields.get("user_id")
        # mem0 keeps a memory through its last day, in UTC.
        if re.fullmatch(r"\d{4}-\d\d-\d\d", str(fields.get("expiration_date"))):
            fields["expiration_date"] += "T23:59:59.999999Z"
        yield Entry(entry.line, fields)
