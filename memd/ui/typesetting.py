"""Cuts a text into runs of prose, code and search matches. The templates escape each run."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from memd.text.stems import stemmer
from memd.text.word_lists import ENGLISH_STOP_WORDS

_CODE = re.compile(
    r"^[ \t]*(?P<fence>`{3,}+|~{3,}+)[^`\n]*\n(?P<block>.*?)(?:^[ \t]*(?P=fence)[`~]*[ \t\r]*(?:\n|\Z)|\Z)"
    r"|(?<!`)`(?P<inline>[^`\n]+)`(?!`)",
    re.MULTILINE | re.DOTALL,
)
_EXCERPT, _LEAD_IN = 400, 60
_MOST_WORDS = 20


class Run(NamedTuple):
    # "block", "inline", or empty for prose.
    code: str
    # Every second one is a match.
    parts: list[str]


class Typeset:
    """`text` is the source without its fences and backticks, and all positions count in that."""

    def __init__(self, source: str) -> None:
        texts, self._codes, end = [], [], 0
        for found in _CODE.finditer(source):
            code = "inline" if found["inline"] else "block"
            texts += [source[end : found.start()], found[code]]
            self._codes += ["", code]
            end = found.end()
        texts.append(source[end:])
        self._codes.append("")
        self.text = "".join(texts)
        self._starts = [0, *accumulate(map(len, texts))]

    def runs(self, start: int = 0, stop: int | None = None, query: str = "") -> Iterator[Run]:
        stop = len(self.text) if stop is None else stop
        matches = _matches(query, self.text)
        for place in range(bisect_right(self._starts, start) - 1, len(self._codes)):
            first, last = self._starts[place : place + 2]
            if first >= stop:
                return
            if text := self.text[max(first, start) : min(last, stop)]:
                yield Run(self._codes[place], matches.split(text) if matches else [text])


def excerpt(content: str, query: str = "", passage: str = "") -> list[Run]:
    """A few lines: from the first match, or else from the passage that was recalled."""
    at = max(0, content.find(passage))
    if matches := _matches(query, content):
        found = matches.search(content, at) or matches.search(content)
        at = found.start() if found else at
    is_near_top = at < 2 * _LEAD_IN and content.count("\n", 0, at) < 2
    lead_in = max(0, at - _LEAD_IN, content.rfind("\n", 0, at) + 1)
    if content[lead_in - 1 : lead_in] != "\n":
        lead_in = content.find(" ", lead_in, at) + 1 or lead_in
    start = 0 if is_near_top else len(Typeset(content[:lead_in]).text)
    typeset = Typeset(content[: at + 2 * _EXCERPT])
    dots = [Run("", ["…"])]
    runs = list(typeset.runs(start, start + _EXCERPT, query))
    return dots * (start > 0) + runs + dots * (len(typeset.text) > start + _EXCERPT)


def holds(text: str, query: str) -> bool:
    return query.lower() in text.lower()


def _matches(query: str, text: str) -> re.Pattern[str] | None:
    """The whole query if the text has it, and otherwise its telling words, with any ending."""
    if query and holds(text, query):
        return re.compile(f"({re.escape(query)})", re.IGNORECASE)
    words = [word for word in re.findall(r"\w{2,}", query.lower()) if word not in ENGLISH_STOP_WORDS][:_MOST_WORDS]
    # A stem may end in a letter that its word has not, as "librari" does.
    stems = (stem.removesuffix("i") or stem for stem in map(stemmer.stem, words))
    return re.compile(f"(?<![a-z])((?:{'|'.join([*words, *stems])})[a-z]*)", re.IGNORECASE) if words else None
