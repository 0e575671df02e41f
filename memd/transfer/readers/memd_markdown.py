"""Reads the Markdown that `memd export` writes."""

import re
from collections.abc import Iterator

from memd.transfer.markdown import blocks
from memd.transfer.readers.memd_csv import entry_of
from memd.transfer.source import BadLine, Entry, Source

_START = re.compile(r"\s*# Memories\s+## \w+, \d{4}-\d\d-\d\d\s+```+text\n")
_FIELD = re.compile(r"[-*] ([a-z ]+): (`+) ?(.*?) ?\2")


def recognises(text: str) -> bool:
    return bool(_START.match(text))


def read(source: Source) -> Iterator[Entry]:
    memories: list[tuple[int, dict[str, str]]] = []
    for block in blocks(source.text):
        if block.type == "heading" and len(block.headings) == 2:
            memories.append((block.start + 1, {"kind": block.headings[1].partition(",")[0]}))
        elif not memories or block.text == "Reasoning:":
            continue
        elif block.type == "fence":
            cells = memories[-1][1]
            cells["reasoning" if "content" in cells else "content"] = "\n".join(block.text.split("\n")[1:-1])
        elif field := _FIELD.fullmatch(block.text):
            memories[-1][1][field[1].replace(" ", "_")] = field[3]
        else:
            raise BadLine(block.start + 1, "It is not part of a memory as `memd export` writes one. Remove it.")
    for line, cells in memories:
        if "id" not in cells:
            raise BadLine(line, "The memory has no id, so the file may be cut off. Export or copy it again.")
        yield entry_of(line, cells)
