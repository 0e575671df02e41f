"""Reads the MCP reference server's memory.jsonl: a memory for each observation and each relation."""

from collections.abc import Iterator

from memd.records import Json
from memd.transfer.readers import plain_json
from memd.transfer.source import BadLine, Entry, Source


def recognises(first: Json) -> bool:
    return "entityType" in first or "relationType" in first


def read(source: Source) -> Iterator[Entry]:
    for entry in plain_json.read(source):
        match entry.fields:
            case {"name": str(name), "entityType": str(entity_type), "observations": list(observations), **rest}:
                rest.pop("type", None)
                if not all(isinstance(observation, str) for observation in observations):
                    raise BadLine(entry.line, "Each of `observations` must be text.")
                # An observation such as "Speaks Spanish" needs the name to be found and understood.
                texts = [text if text.startswith(f"{name} ") else f"{name}: {text}" for text in observations if text]
                for text in texts or [f"{name} ({entity_type})"]:
                    yield Entry(entry.line, rest | {"content": text, "subject": name, "entity_type": entity_type})
            case {"from": str(start), "to": str(end), "relationType": str(relation), **rest}:
                rest.pop("type", None)
                text = f"{start} {relation.replace('_', ' ')} {end}"
                yield Entry(entry.line, rest | {"content": text, "subject": start, "relation": relation, "to": end})
            case _:
                raise BadLine(
                    entry.line,
                    "It must have `name`, `entityType` and `observations`, or `from`, `to` and `relationType`.",
                )
