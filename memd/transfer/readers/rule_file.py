"""Reads a rule file such as CLAUDE.md or AGENTS.md: a memory for each bullet or paragraph."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import replace

from memd.transfer.markdown import Block, blocks
from memd.transfer.source import Entry, Source

_MARKER = re.compile(r"\s*(?:[-*+]|\d+[.)])\s*")
_COMMENT = re.compile(r"(?s)<!--.*?-->")
_ILLUSTRATIONS = ("fence", "code_block", "table")
_LEAD_IN = re.compile(r"[:：][*_]*$|^\*\*[^*]+\*\*$")


def read(source: Source) -> Iterator[Entry]:
    rules = _rules(source.text)
    tops = {rule.headings[0] for rule in rules if rule.headings}
    has_title = len(tops) == 1 and f"\n# {tops.pop()}" in f"\n{source.text}"
    for rule in rules:
        # The file's title says little beside a nearer heading, and nothing if it is "CLAUDE.md".
        titles = rule.headings[1:] if has_title and len(rule.headings) > 1 else rule.headings
        heading = " > ".join(title for title in titles if not re.fullmatch(r"(?i)\S+\.mdc?", title))
        separator = "\n" if rule.type in _ILLUSTRATIONS else " "
        content = f"{heading.rstrip(':')}:{separator}{rule.text}" if heading else rule.text
        yield Entry(rule.start + 1, {"content": content, "source": str(source.path.resolve()), "heading": heading})


def _rules(text: str) -> list[Block]:
    rules: list[Block] = []
    before: Block | None = None
    lead_in = ""
    for block in blocks(text):
        if block.type == "html_block":
            block = replace(block, text=_COMMENT.sub("", block.text).strip())
        if block.type in ("heading", "hr"):
            before, lead_in = None, ""
        elif block.type == "list_item" and (item := _without_marker(block.text)):
            # Under "Never:", a bullet by itself would say the opposite.
            if before and before.type == "paragraph" and _LEAD_IN.search(before.text):
                lead_in = rules.pop().text + " "
            rules.append(replace(block, text=lead_in + item))
            before = block
        elif block.type in _ILLUSTRATIONS and before:
            rules[-1] = replace(rules[-1], text=f"{rules[-1].text}\n\n{block.text}")
            before = block
        elif block.text and block.type != "list_item":
            rules.append(block)
            before, lead_in = block, ""
    return rules


def _without_marker(item: str) -> str:
    first, _, rest = _MARKER.sub("", item, count=1).partition("\n")
    return f"{first}\n{textwrap.dedent(rest)}".strip()
