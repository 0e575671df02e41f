"""Reads the JSON that mcp-memory-service exports."""

from collections.abc import Iterator

from memd.records import Json
from memd.transfer.readers import plain_json
from memd.transfer.source import Entry, Source


def recognises(first: Json) -> bool:
    return "content_hash" in first


def read(source: Source) -> Iterator[Entry]:
    for entry in plain_json.read(source):
        fields = plain_json.with_metadata_lifted(entry.fields)
        fields.pop("content_hash", None)
        # The service's stand-in for no tags.
        if fields.get("tags") == ["untagged"]:
            del fields["tags"]
        yield Entry(entry.line, fields)
