"""Splits Markdown into its top-level blocks, each with its own text and the headings above it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from markdown_it import MarkdownIt

_PARSER = MarkdownIt("commonmark").enable("table").disable("inline")
# Its closing line would make a heading of it.
_FRONT_MATTER = re.compile(r"---[ \t]*\n(?=[\w-]+:)(?:.*\n)*?---[ \t]*(?:\n|\Z)")


@dataclass(frozen=True)
class Block:
    # markdown-it's name for it, such as "heading", "paragraph", "list_item" or "fence".
    type: str
    # Lines, counted from 0 and without the last.
    start: int
    end: int
    text: str
    headings: tuple[str, ...]


def blocks(text: str) -> Iterator[Block]:
    """Each item of a list is a block. A heading's own block has it as the last of its headings."""
    lines = text.split("\n")
    skipped = front[0].count("\n") if (front := _FRONT_MATTER.match(text)) else 0
    tokens = _PARSER.parse("\n" * skipped + text[front.end() if front else 0 :])
    headings: dict[int, str] = {}
    for place, token in enumerate(tokens):
        name = token.type.removesuffix("_open")
        if token.map is None or token.level != (name == "list_item") or name.endswith("_list"):
            continue
        if name == "heading":
            level = int(token.tag[1])
            headings = {above: title for above, title in headings.items() if above < level}
            headings[level] = " ".join(tokens[place + 1].content.split())
        start, end = token.map
        yield Block(name, start, end, "\n".join(lines[start:end]).rstrip(), tuple(filter(None, headings.values())))
