"""Reads JSON Lines, a JSON list, or an object that holds such a list."""

from collections.abc import Iterator
from typing import Any

from memd.records import Json
from memd.transfer.field_names import fields_named
from memd.transfer.source import BadLine, Entry, Source

_LIST_NAMES = ("memories", "results", "records", "items", "data", "notes")


def read(source: Source) -> Iterator[Entry]:
    for line, value in source.values:
        for record in _records(value):
            if isinstance(record, str) and record is not value:
                yield Entry(line, {"content": record})
            elif isinstance(record, dict):
                yield Entry(getattr(record, "line", line), record)
            else:
                raise BadLine(line, "A record must be a JSON object.")


def _records(value: Any) -> list[Any]:
    if isinstance(value, dict) and not isinstance(value.get(fields_named(value).get("content")), str):
        for wanted in _LIST_NAMES:
            for name, inner in value.items():
                if name.lower() == wanted and isinstance(inner, list | dict):
                    return _records(inner)
    return value if isinstance(value, list) else [value]


def with_metadata_lifted(record: Json) -> Json:
    """Tools that have no tags or kinds leave their users to keep them in the metadata."""
    if not isinstance(record.get("metadata"), dict):
        return dict(record)
    metadata = dict(record["metadata"])
    outer, inner = fields_named(name for name in record if record[name]), fields_named(metadata)
    lifted = {
        inner[field]: metadata.pop(inner[field])
        for field in ("tags", "kind", "expires_at")
        if field in inner and field not in outer
    }
    return record | lifted | {"metadata": metadata}
