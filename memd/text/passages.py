"""Splits a long text into passages that a model can read whole, and describes each for the index."""

import re
from collections.abc import Callable, Iterator

from memd.records import Json
from memd.text.terms import TERMS_VERSION, term_counts, terms

# One vector blurs a long passage, so long texts are cut finer than the longest text that is left whole.
_WHOLE_TOKENS = 160
_PASSAGE_TOKENS = 96
# From this size on, a passage ends where the topic does: before a sentence that shares no term with it.
_LEAST_TOKENS = 12
# A tokenizer may read a very long word as a single unknown token.
_CHARACTERS_PER_TOKEN = 12
# Paragraphs, then sentences and lines, then words.
_BREAKS = (re.compile(r"\n\s*\n"), re.compile(r"[.!?]\s+|[。！？；\n]\s*"), re.compile(r"\s+|[，、]"))

_WORDS = 2
_GOES_ON = re.compile(r"\W*(it|its|this|that|these|they|their|he|his|she|her|so|then|but)\b", re.IGNORECASE)
_QUESTION_MARK = re.compile(r"[?？](?!\w)|？")
_END_OF_STATEMENT = re.compile(r"[.!](?:\s|$)|[。！\n]")
# People often type a question without its mark.
_QUESTION_START = re.compile(
    r"(?:(?:how|what|where|which|who|why|when)(?: \w+){0,2}? (?:do|does|did|is|are|was|were|can|should)|what['’]s"
    r"|(?:do|does|did|can|could|should|is|are) (?:i|we|you|it|there))\b",
    re.IGNORECASE,
)
_LETTER = re.compile(r"[^\W\d_]")

Span = tuple[int, int]
# The values of the column `asking`.
HOLDS_QUESTION, ONLY_ASKS = 1, 2


def describe_passage(text: str) -> Json:
    """As the columns of `chunks` hold it."""
    counts = term_counts(text)
    return {
        "terms": list(counts),
        "counts": list(counts.values()),
        "asking": _asking(text.strip()),
        "latin_share": _latin_share(text),
        "terms_version": TERMS_VERSION,
    }


def _asking(text: str) -> int:
    is_question = text.endswith(("?", "？")) or _QUESTION_START.match(text)
    if is_question and not _END_OF_STATEMENT.search(text):
        return ONLY_ASKS
    return HOLDS_QUESTION if _QUESTION_MARK.search(text) else 0


def _latin_share(text: str) -> float:
    if text.isascii() or not (letters := _LETTER.findall(text)):
        return 1
    latin = sum(letter < "\u0250" or "\u1e00" <= letter < "\u1f00" for letter in letters)
    # A Chinese, Japanese or Korean character says about as much as three Latin letters.
    wide = sum(letter > "\u2e80" for letter in letters)
    return round(latin / (len(letters) + 2 * wide), 2)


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
        topic: set[str] = set()
        for first, last in _pieces(text, start, end, _BREAKS[level]):
            tokens = size(first, last)
            own = set(terms(text[first:last])) if level < _WORDS and tokens <= _PASSAGE_TOKENS else set()
            turns = used >= _LEAST_TOKENS and own and topic.isdisjoint(own) and not _GOES_ON.match(text, first)
            if turns or (used and used + tokens > _PASSAGE_TOKENS):
                yield opened, first
                opened, used, topic = first, 0, set()
            if tokens > _PASSAGE_TOKENS:
                yield from split(opened, last, level + 1)
                opened = last
            else:
                used += tokens
                topic |= own
        if opened < end:
            yield opened, end

    # An ASCII character is never several tokens.
    is_short = len(text) < _WHOLE_TOKENS and text.isascii()
    return [(0, len(text))] if is_short or size(0, len(text)) <= _WHOLE_TOKENS else list(split(0, len(text), 0))


def _pieces(text: str, start: int, end: int, breaks: re.Pattern[str]) -> Iterator[Span]:
    for found in breaks.finditer(text, start, end):
        yield start, found.end()
        start = found.end()
    if start < end:
        yield start, end
