"""The order in which the rules are asked."""

import re
from functools import cached_property
from typing import Literal, NamedTuple

from memd.text.comparison.claims import Claim, in_active_voice, read_claim
from memd.text.comparison.corrections import find_correction
from memd.text.comparison.paraphrases import is_paraphrase
from memd.text.comparison.words import CONTENT, Word, read_words, split

_NEXT_SENTENCE = re.compile(r"[.!?]\s+[A-Z\[]|[。！？]\w")

# A mark that follows no word, or that cannot end a sentence and does, is spoken of: "the delimiter is ';'".
_MARK_AS_VALUE = re.compile(
    r"""(?:(?<=[\s(\[{=])|(?<=(?<![A-Za-z0-9])["“'‘`「]))[,;:=.!?"'，；：、。](?![A-Za-z0-9])"""
    r"""|[,;:=，；：、](?=[.。]?$)|(?<=["“'])[ \t]*(?=["”'])"""
)


class Verdict(NamedTuple):
    relation: Literal["same", "changed", "distinct"]
    reason: str  # A fixed phrase; it never quotes the texts.


class Reading:
    """A text as the rules see it. Each part is worked out once, because a new memory meets many old ones."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = split(text)
        self.is_prose = bool(_NEXT_SENTENCE.search(text))

    @cached_property
    def words(self) -> list[Word]:
        return read_words(self.tokens)

    @cached_property
    def content_roots(self) -> set[str]:
        return {word.root for word in self.words if word.kind in CONTENT}

    @cached_property
    def claim(self) -> Claim:
        return read_claim(self.words)

    @cached_property
    def active_claim(self) -> Claim | None:
        """None unless it is in the passive voice."""
        active = in_active_voice(self.words)
        return read_claim(active) if active else None


def compare(old: str | Reading, new: str | Reading) -> Verdict:
    """Say whether `new` repeats `old`, corrects it, or can hold beside it."""
    old, new = (each if isinstance(each, Reading) else Reading(each) for each in (old, new))
    verdict = _compare_words(old, new)
    if verdict.relation != "same":
        return verdict
    if _indentation(old.text) != _indentation(new.text):
        return Verdict("distinct", "they are indented differently")
    old_marks, new_marks = (_MARK_AS_VALUE.findall(each.text.strip()) for each in (old, new))
    if old_marks and new_marks and old_marks != new_marks:
        return Verdict("changed", "a value differs")
    return verdict


def _compare_words(old: Reading, new: Reading) -> Verdict:
    if old.tokens == new.tokens:
        return Verdict("same", "the words are the same")
    if _are_unrelated(old, new):
        return Verdict("distinct", "they are about different things")
    if is_paraphrase(old.words, new.words):
        return Verdict("same", "only the wording differs")
    claims = [(old.active_claim or old.claim, new.active_claim or new.claim)]
    if old.active_claim and new.active_claim:
        claims.insert(0, (old.claim, new.claim))
    for one, other in claims:
        if reason := find_correction(one, other):
            return Verdict("changed", reason)
    return Verdict("distinct", "both can hold")


def _are_unrelated(old: Reading, new: Reading) -> bool:
    """The rules read one claim. Among several sentences they would find some contradiction by chance,
    so such texts must share most of their words."""
    if not (old.is_prose or new.is_prose):
        return old.content_roots.isdisjoint(word.root for word in new.words)
    roots = (old.content_roots, new.content_roots)
    shared, (fewer, more) = len(roots[0] & roots[1]), sorted(map(len, roots))
    return shared < 0.6 * fewer or shared < 0.4 * more


def _indentation(text: str) -> list[int]:
    """In code it carries meaning, and the words do not show it. Empty if no line is indented."""
    depths = [len(line) - len(line.lstrip()) for line in text.strip().splitlines() if line.strip()]
    return depths if any(depths) else []
