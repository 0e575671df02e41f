"""Cuts a document into the memories that it becomes."""

import json
from collections import Counter
from collections.abc import Iterator
from uuid import UUID, uuid5

from memd.records import Json
from memd.transfer.ingest.documents import MARKDOWN_SUFFIXES, Document
from memd.transfer.markdown import blocks

# Ids are how the next run finds a section, so neither this nor what they are made from may change.
_NAMESPACE = UUID("b4a8e2d7-31c6-4e09-a5f3-7c92d1e6480b")
# Tells these from the documents that other clients store with a `source`.
INGESTED = {"ingested": True}


def memories_of(document: Document, scope: str) -> Iterator[Json]:
    is_markdown = document.path.suffix.lower() in MARKDOWN_SUFFIXES
    occurrences: Counter[str] = Counter()
    for heading, body in _sections(document.text) if is_markdown else [("", document.text)]:
        occurrences[heading] += 1
        if body.strip():
            yield {
                "id": str(uuid5(_NAMESPACE, json.dumps([scope, str(document.path), heading, occurrences[heading]]))),
                "content": "\n\n".join(filter(None, (heading, body.strip("\n").rstrip()))),
                "kind": "document",
                "scope": scope,
                "metadata": {"source": str(document.path), "heading": heading, **INGESTED},
                "dedup": False,
            }


def _sections(text: str) -> Iterator[tuple[str, str]]:
    """Each run of text between headings, with the path of headings above it."""
    lines = text.split("\n")
    found = list(blocks(text))
    heading, start = "", found[0].start if found else len(lines)
    for block in found:
        if block.type == "heading":
            yield heading, "\n".join(lines[start : block.start])
            heading, start = " > ".join(block.headings), block.end
    yield heading, "\n".join(lines[start:])
