"""The order in which the rules are asked."""

import re
from typing import Literal, NamedTuple

from memd.text.comparison.claims import in_active_voice, read_claim
from memd.text.comparison.corrections import find_correction
from memd.text.comparison.paraphrases import is_paraphrase
from memd.text.comparison.words import CONTENT, Word, read_words, split

_NEXT_SENTENCE = re.compile(r"[.!?]\s+[A-Z\[]|[。！？]\w")


class Verdict(NamedTuple):
    relation: Literal["same", "changed", "distinct"]
    reason: str  # A fixed phrase; it never quotes the texts.


def compare(old: str, new: str) -> Verdict:
    """Say whether `new` repeats `old`, corrects it, or can hold beside it."""
    verdict = _compare_words(old, new)
    if verdict.relation == "same" and _indentation(old) != _indentation(new):
        return Verdict("distinct", "they are indented differently")
    return verdict


def _compare_words(old: str, new: str) -> Verdict:
    old_tokens, new_tokens = split(old), split(new)
    if old_tokens == new_tokens:
        return Verdict("same", "the words are the same")
    old_words, new_words = read_words(old_tokens), read_words(new_tokens)
    if _are_unrelated(old_words, new_words, is_prose=any(_NEXT_SENTENCE.search(text) for text in (old, new))):
        return Verdict("distinct", "they are about different things")
    if is_paraphrase(old_words, new_words):
        return Verdict("same", "only the wording differs")
    old_active, new_active = in_active_voice(old_words), in_active_voice(new_words)
    readings = [(old_active or old_words, new_active or new_words)]
    if old_active and new_active:
        readings.insert(0, (old_words, new_words))
    for one, other in readings:
        if reason := find_correction(read_claim(one), read_claim(other)):
            return Verdict("changed", reason)
    return Verdict("distinct", "both can hold")


def _are_unrelated(old: list[Word], new: list[Word], is_prose: bool) -> bool:
    """The rules read one claim. Among several sentences they would find some contradiction by chance,
    so such texts must share most of their words."""
    if not is_prose:
        return {word.root for word in old if word.kind in CONTENT}.isdisjoint(word.root for word in new)
    roots = [{word.root for word in words if word.kind in CONTENT} for words in (old, new)]
    shared, (fewer, more) = len(roots[0] & roots[1]), sorted(map(len, roots))
    return shared < 0.6 * fewer or shared < 0.4 * more


def _indentation(text: str) -> list[int]:
    """In code it carries meaning, and the words do not show it. Empty if no line is indented."""
    depths = [len(line) - len(line.lstrip()) for line in text.strip().splitlines() if line.strip()]
    return depths if any(depths) else []
