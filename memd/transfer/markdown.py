"""Splits Markdown into its top-level blocks, each with its own text and the headings above it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from markdown_it import MarkdownIt
from mdit_py_plugins.front_matter import front_matter_plugin

_PARSER = MarkdownIt("commonmark").enable("table").disable("inline")
_FRONT_MATTER_PARSER = MarkdownIt("commonmark").enable("table").disable("inline").use(front_matter_plugin)
# Between two rules there may also be a banner, which is text. Front matter begins with a field.
_FIRST_FIELD = re.compile(r"---[ \t]*\n[\w-]+:")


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
    tokens = (_FRONT_MATTER_PARSER if _FIRST_FIELD.match(text) else _PARSER).parse(text)
    headings: dict[int, str] = {}
    for place, token in enumerate(tokens):
        name = token.type.removesuffix("_open")
        if token.map is None or token.level != (name == "list_item") or name.endswith(("_list", "front_matter")):
            continue
        if name == "heading":
            level = int(token.tag[1])
            headings = {above: title for above, title in headings.items() if above < level}
            headings[level] = " ".join(tokens[place + 1].content.split())
        start, end = token.map
        yield Block(name, start, end, "\n".join(lines[start:end]).rstrip(), tuple(filter(None, headings.values())))
