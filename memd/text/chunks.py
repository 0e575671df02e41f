"""Splits a long text into passages that a model can read whole."""

import re
from collections.abc import Callable, Iterator

# One vector blurs a long passage, so long texts are cut finer than the longest text that is left whole.
_WHOLE_TOKENS = 160
_PASSAGE_TOKENS = 80
# A tokenizer may read a very long word as a single unknown token.
_CHARACTERS_PER_TOKEN = 12
# Paragraphs, then sentences and lines, then words.
_BREAKS = (re.compile(r"\n\s*\n"), re.compile(r"[.!?]\s+|[。！？；\n]\s*"), re.compile(r"\s+|[，、]"))

Span = tuple[int, int]


def passages(text: str, count_tokens: Callable[[str], int]) -> list[Span]:
    """The start and end of each passage. Together they cover the text."""

    def size(start: int, end: int) -> int:
        by_length = (end - start) // _CHARACTERS_PER_TOKEN
        return by_length if by_length > _WHOLE_TOKENS else max(by_length, count_tokens(text[start:end]))

    def split(start: int, end: int, level: int) -> Iterator[Span]:
        if level == len(_BREAKS):
            yield from ((cut, min(cut + _PASSAGE_TOKENS, end)) for cut in range(start, end, _PASSAGE_TOKENS))
            return
        opened, used = start, 0
        for first, last in _pieces(text, start, end, _BREAKS[level]):
            tokens = size(first, last)
            if used and used + tokens > _PASSAGE_TOKENS:
                yield opened, first
                opened, used = first, 0
            if tokens > _PASSAGE_TOKENS:
                yield from split(opened, last, level + 1)
                opened = last
            else:
                used += tokens
        if opened < end:
            yield opened, end

    return [(0, len(text))] if size(0, len(text)) <= _WHOLE_TOKENS else list(split(0, len(text), 0))


def _pieces(text: str, start: int, end: int, breaks: re.Pattern[str]) -> Iterator[Span]:
    for found in breaks.finditer(text, start, end):
        yield start, found.end()
        start = found.end()
    if start < end:
        yield start, end
